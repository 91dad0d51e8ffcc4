/* Keeping templates. One is a job that never runs: its command holds the flags of a `jm dcr`, and
 * its attached files are the template's. */
#include "client/lib/flow/own_jobs.h"
#include "client/lib/flow/scripts.h"
#include "client/lib/flow/template_files.h"
#include "common/base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"

typedef struct {
    jm_template_t shown;
    jm_job_report_t *report;
} template_t;

/* The newest of that name, or 0. */
static bool template_find(jm_t *jm, const char *name, jm_job_t *job)
{
    job_ids_t ids = {0};
    bool listed = own_jobs_find(jm, JM_JOBS_TEMPLATES, NULL, name, &ids);

    *job = ids.count ? ids.at[ids.count - 1] : 0;
    free(ids.at);
    return listed;
}

static bool template_named(jm_t *jm, const char *name, jm_job_t *job)
{
    return template_find(jm, name, job) &&
           (*job || error_set(FAULT_INPUT,
                              "you have no template '%s': 'jm template list' shows yours", name));
}

static bool options_check(jm_flags_t flags)
{
    jm_spec_t *trial = jm_spec_new();
    bool valid = scripts_options_set(flags, trial);

    jm_spec_free(trial);
    return valid;
}

static bool parameter_add(jm_spec_t *spec, const char *text)
{
    size_t length = strcspn(text, "=");

    if (length == 0 || isdigit((unsigned char)*text) || strspn(text, NAME_CHARACTERS) != length)
        return usage_refuse("--param '%s': a name is a variable's, of letters, digits and _", text);
    return !text[length] || !template_files_names_one(text + length + 1) ||
           jm_spec_set(spec, "attach", text + length + 1) == JM_OK;
}

static bool flag_keep(jm_spec_t *spec, const jm_flag_t *flag, arena_t *arena)
{
    /* They are shown as JSON, which would change other bytes. */
    if (strcmp(text_to_utf8(arena, flag->value, strlen(flag->value)), flag->value) != 0)
        return usage_refuse("--%s is not UTF-8, which a template's options must be", flag->name);
    if (text_is_among(flag->name, WORDS("attach", "exclude")))
        return jm_spec_set(spec, flag->name, flag->value) == JM_OK;
    return strcmp(flag->name, "param") != 0 || parameter_add(spec, flag->value);
}

static bool spec_fill(jm_spec_t *spec, const char *name, jm_flags_t flags, arena_t *arena)
{
    const char **argv = arena_alloc(arena, (flags.count + 2) * sizeof *argv);

    argv[0] = "/jm/dcr";
    for (size_t i = 0; i < flags.count; i++) {
        const jm_flag_t *flag = &flags.at[i];

        if (!flag_keep(spec, flag, arena))
            return false;
        argv[i + 1] =
            arena_format(arena, "--%s%s%s", flag->name, *flag->value ? "=" : "", flag->value);
    }
    argv[flags.count + 1] = NULL;
    jm_spec_template(spec);
    return jm_spec_set(spec, "name", name) == JM_OK &&
           jm_spec_set(spec, "scratch", NULL) == JM_OK && jm_spec_command(spec, argv) == JM_OK;
}

jm_status_t jm_template_save(jm_t *jm, const char *name, jm_flags_t flags, bool *replaced)
{
    jm_spec_t *spec = jm_spec_new();
    jm_job_t older = 0, job;
    arena_t arena = {0};
    bool saved = scripts_check(jm, flags) && options_check(flags) &&
                 spec_fill(spec, name, flags, &arena) && template_find(jm, name, &older) &&
                 jm_submit(jm, spec, &job) == JM_OK &&
                 (!older || jm_control(jm, older, JM_DESTROY, NULL) == JM_OK);

    *replaced = older;
    jm_spec_free(spec);
    arena_clear(&arena);
    return error_status(saved);
}

jm_status_t jm_template_remove(jm_t *jm, const char *name)
{
    jm_job_t job;

    return error_status(template_named(jm, name, &job) &&
                        jm_control(jm, job, JM_DESTROY, NULL) == JM_OK);
}

jm_status_t jm_template_get(jm_t *jm, const char *name, jm_template_t **saved)
{
    jm_job_report_t *report;
    jm_job_t job;

    *saved = NULL;
    if (!template_named(jm, name, &job) || jm_get_job_report(jm, job, &report) != JM_OK)
        return error_status(false);

    template_t *self = mem_zeroed(sizeof *self);

    *self = (template_t){.shown.job = job, .report = report};
    if (report->command.count > 0)
        self->shown.words = (jm_texts_t){report->command.at + 1, report->command.count - 1};
    *saved = &self->shown;
    return JM_OK;
}

void jm_template_free(jm_template_t *saved)
{
    if (saved)
        jm_report_free(((template_t *)saved)->report);
    free(saved);
}
