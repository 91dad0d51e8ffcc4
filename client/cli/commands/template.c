/* jm template. A template is a job that never runs: its command holds the flags of a `jm dcr`, and
 * its attached files are the template's. To start one, they are unpacked and attached again. */
#include "client/cli/commands.h"
#include "client/cli/commands/dcr.h"
#include "client/cli/flow/template_files.h"
#include "client/cli/input/job_input.h"
#include "client/cli/output/listing.h"
#include "client/cli/output/report.h"
#include "common/base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"

enum {
    LIST,
    SAVE,
    SHOW,
    RUN,
    SUBMIT,
    REMOVE
};

static bool flag_is(const given_flag_t *given, const char *name)
{
    return strcmp(given->flag->name, name) == 0;
}

typedef struct {
    const char *name;
    jm_job_t newest;
} search_t;

static void template_match(void *context, jm_jobs_t *jobs, const jm_listed_t *job)
{
    search_t *search = context;

    (void)jobs;
    if (strcmp(job->name, search->name) == 0)
        search->newest = MAX(search->newest, job->id);
}

/* The newest of that name, or 0. */
static jm_job_t template_find(call_t *call, const char *name)
{
    search_t search = {.name = name};

    report_each_job(call->jm, JM_JOBS_TEMPLATES, NULL, template_match, &search);
    return search.newest;
}

static jm_job_t template_named(call_t *call)
{
    jm_job_t job = template_find(call, call->operands.at[1]);

    if (!job)
        console_fail(JM_INVALID, "you have no template '%s': 'jm template list' shows yours",
                     call->operands.at[1]);
    return job;
}

static void template_row(void *listing, jm_jobs_t *jobs, const jm_listed_t *job)
{
    (void)jobs;
    listing_add_text(listing, job->name);
    listing_add_text(listing, report_moment(job->submitted_at).text);
}

static int template_list(call_t *call)
{
    if (call_flag(call, "json")) {
        report_print_jobs(call->jm, JM_JOBS_TEMPLATES, NULL);
        return JM_OK;
    }

    listing_t listing = listing_begin("NAME SAVED");

    report_each_job(call->jm, JM_JOBS_TEMPLATES, NULL, template_row, &listing);
    listing_end(&listing);
    return JM_OK;
}

static void parameter_check(call_t *call, jm_spec_t *spec, const char *text)
{
    size_t length = strcspn(text, "=");

    if (length == 0 || isdigit((unsigned char)*text) || strspn(text, NAME_CHARACTERS) != length)
        call_refuse(call, "--param '%s': a name is a variable's, of letters, digits and _", text);
    if (text[length] && template_files_names_one(text + length + 1))
        must(jm_spec_set(spec, "attach", text + length + 1));
}

static int template_save(call_t *call)
{
    const char *name = call->operands.at[1];
    jm_spec_t *spec = jm_spec_new(), *trial = jm_spec_new();
    const char **argv = arena_alloc(&call->arena, (call->flags.count + 2) * sizeof *argv);
    size_t count = 0;
    jm_job_t job;

    dcr_check(call);
    job_input_set_options(call, trial);
    jm_spec_free(trial);
    argv[count++] = "/jm/dcr";
    for (const given_flag_t *given = call->flags.at; given < call->flags.at + call->flags.count;
         given++) {
        /* They come back as JSON, which would change other bytes. */
        if (strcmp(text_to_utf8(&call->arena, given->value, strlen(given->value)), given->value) !=
            0)
            call_refuse(call, "--%s is not UTF-8, which a template's options must be",
                        given->flag->name);
        if (flag_is(given, "attach"))
            must(jm_spec_set(spec, "attach", given->value));
        if (flag_is(given, "param"))
            parameter_check(call, spec, given->value);
        if (!flag_is(given, "profile"))
            argv[count++] = arena_format(&call->arena, "--%s%s%s", given->flag->name,
                                         *given->value ? "=" : "", given->value);
    }
    argv[count] = NULL;
    jm_spec_template(spec);
    must(jm_spec_set(spec, "name", name));
    must(jm_spec_set(spec, "scratch", NULL));
    must(jm_spec_command(spec, argv));

    jm_job_t older = template_find(call, name);

    must(jm_submit(call->jm, spec, &job));
    jm_spec_free(spec);
    if (older)
        must(jm_control(call->jm, older, JM_DESTROY, NULL));
    console_say("template '%s' is %s", name, older ? "replaced" : "saved");
    return JM_OK;
}

static int template_show(call_t *call)
{
    json_t *report = report_job(call->jm, template_named(call));
    json_t *words = json_object_get(report, "command");

    json_array_remove(words, 0);
    if (!report_print_if_asked(call, words))
        console_print("%s", report_command(&call->arena, words));
    json_decref(report);
    return JM_OK;
}

static void flag_add(call_t *call, const char *name, const char *value)
{
    given_flag_t given = command_find_flag(call->command, name);

    given.value = value;
    if (!given.flag)
        console_fail(JM_INVALID, "the template has --%s, which this jm does not know", name);
    VECTOR_PUSH(call->flags, given);
}

static bool has_name(const char *setting, const char *other)
{
    size_t length = strcspn(setting, "=");

    return strcspn(other, "=") == length && strncmp(setting, other, length) == 0;
}

/* NAME=VALUE: as the call gives it, or else its default. */
static const char *parameter_value(const call_t *call, const char *declared)
{
    for (size_t i = call->operands.count; i-- > 2;)
        if (has_name(declared, call->operands.at[i]))
            return call->operands.at[i];
    if (!strchr(declared, '='))
        console_fail(JM_INVALID, "template '%s' needs %s=VALUE", call->operands.at[1], declared);
    return declared;
}

static void operands_check(const call_t *call, const call_t *merged)
{
    for (size_t i = 2; i < call->operands.count; i++) {
        const char *given = call->operands.at[i];
        bool is_known = false;

        for (size_t f = 0; f < merged->flags.count; f++)
            is_known |= flag_is(&merged->flags.at[f], "param") &&
                        has_name(merged->flags.at[f].value, given);
        if (!is_known || !strchr(given, '='))
            console_fail(JM_INVALID,
                         "'%s' is not NAME=VALUE for a parameter of the template: 'jm "
                         "template show %s' lists them",
                         given, call->operands.at[1]);
    }
}

/* The saved flags. Attachments within the directory are in the one that is unpacked. */
static void saved_flags_add(call_t *call, call_t *merged, jm_job_t job)
{
    json_t *report = report_job(call->jm, job), *words = json_object_get(report, "command");

    flag_add(merged, "name", call->operands.at[1]);
    for (size_t i = 1; i < json_array_size(words); i++) {
        char *value = arena_string(&call->arena, json_string_value(json_array_get(words, i)));
        const char *flag = strsep(&value, "="), *name = flag + strspn(flag, "-");

        if (strcmp(name, "attach") != 0 || (value && strncmp(value, "..", 2) == 0))
            flag_add(merged, name, value ?: "");
        if (strcmp(name, "param") == 0 && value)
            flag_add(merged, "env", parameter_value(call, value));
    }
    json_decref(report);
    operands_check(call, merged);
}

static int template_start(call_t *call)
{
    jm_job_t job = template_named(call);
    call_t merged = {.command = call->command, .jm = call->jm};

    saved_flags_add(call, &merged, job);
    template_files_unpack(call->jm, job);
    for (size_t i = 2; i < call->operands.count; i++)
        if (template_files_names_one(strchr(call->operands.at[i], '=') + 1))
            template_files_add(strchr(call->operands.at[i], '=') + 1);
    for (const given_flag_t *given = call->flags.at; given < call->flags.at + call->flags.count;
         given++) {
        if (flag_is(given, "attach") && *given->value != '/')
            template_files_add(given->value);
        else
            VECTOR_PUSH(merged.flags, *given);
    }
    flag_add(&merged, "attach", ".");
    template_files_enter();

    jm_dcr_jobs_t jobs = dcr_submit(&merged);

    template_files_leave();
    free(merged.flags.at);
    arena_clear(&merged.arena);
    if (call->action == RUN)
        return dcr_follow(call, &jobs);
    console_print("%" PRIu64, jobs.reduce);
    return JM_OK;
}

static int run_template(call_t *call)
{
    bool starts = call->action == RUN || call->action == SUBMIT;
    size_t wanted = call->action == LIST ? 1 : 2;

    if (call->action != LIST && call->operands.count < wanted)
        call_refuse(call, "name the template");
    if (!starts && call->operands.count > wanted)
        call_refuse(call, "unexpected argument '%s'", call->operands.at[wanted]);
    if (call_flag(call, "in-place"))
        call_refuse(call, "a template brings its own files, so it cannot run --in-place");
    if (call_flag(call, "dry-run"))
        call_refuse(call, "a template has no --dry-run, since its tasks are found as it runs");
    if (call_flag(call, "param") && call->action != SAVE)
        call_refuse(call, "--param is for 'save': give a value as NAME=VALUE");
    call_connect(call, 0);
    if (call->action == REMOVE)
        must(jm_control(call->jm, template_named(call), JM_DESTROY, NULL));
    return starts                 ? template_start(call)
           : call->action == LIST ? template_list(call)
           : call->action == SAVE ? template_save(call)
           : call->action == SHOW ? template_show(call)
                                  : JM_OK;
}

const command_t TEMPLATE_COMMAND = {
    .name = "template",
    .operands = "[list], save|show|remove NAME, or run|submit NAME [PARAMETER=VALUE...]",
    .summary = "Keep a 'jm dcr' with its files on the manager, and start it by name",
    .details =
        "save takes the options of 'jm dcr'. The scripts get each parameter as a variable. "
        "run and submit work from any machine; options given then beat the saved ones, and a "
        "value that names a local file by a relative path attaches it. submit prints the id "
        "of the job that reduces.",
    .examples = WORDS("jm template save primes --attach sieve --param to=100 --decompose 'seq $to' "
                      "--compute './sieve {}' --reduce 'wc -l'",
                      "jm template run primes to=5000",
                      "jm template submit primes to=9000 --group night --weight 3"),
    .actions = WORDS("list", "save", "show", "run", "submit", "remove"),
    .flags = FLAGS(DCR_FLAGS,
                   {.name = "param",
                    .value_name = "NAME[=DEFAULT]",
                    .help = "a parameter of the template",
                    .repeatable = true},
                   JSON_FLAG),
    .most = ANY_NUMBER,
    .makes_job = true,
    .run = run_template,
};
