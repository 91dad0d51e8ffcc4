/* Starting a template: its parameters are filled in, and its files unpacked and attached again. */
#include "client/lib/flow/scripts.h"
#include "client/lib/flow/template_files.h"
#include "client/lib/submit/options.h"
#include "common/base/text.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *name;
    const char *const *values;
    size_t count;
    VECTOR(jm_flag_t) flags;
    template_files_t files;
    arena_t arena;
} start_t;

static void flag_add(start_t *self, const char *name, const char *value)
{
    VECTOR_PUSH(self->flags, (jm_flag_t){name, value});
}

static bool has_name(const char *setting, const char *other)
{
    size_t length = strcspn(setting, "=");

    return strcspn(other, "=") == length && strncmp(setting, other, length) == 0;
}

/* Its value is the one that is given, or else its default. */
static bool parameter_fill(start_t *self, const char *declared)
{
    const char *value = strchr(declared, '=') ? declared : NULL;

    for (size_t i = 0; i < self->count; i++)
        if (has_name(declared, self->values[i]))
            value = self->values[i];
    if (!value)
        return error_set(FAULT_INPUT, "template '%s' needs %s=VALUE", self->name, declared);
    flag_add(self, "env", value);
    return true;
}

/* Attachments are in the directory that is unpacked. They are named again, so that none is left
 * out of it. */
static bool saved_flags_add(start_t *self, const jm_template_t *saved)
{
    flag_add(self, "name", self->name);
    for (size_t i = 0; i < saved->words.count; i++) {
        char *value = arena_string(&self->arena, saved->words.at[i]);
        const char *flag = strsep(&value, "="), *name = flag + strspn(flag, "-");

        if (!text_is_among(name, SCRIPTS_FLAGS) && !option_find(name))
            return error_set(FAULT_INPUT, "the template has --%s, which this jm does not know",
                             name);
        if (strcmp(name, "attach") != 0 || (value && *value != '/'))
            flag_add(self, name, value ?: "");
        if (strcmp(name, "param") == 0 && value && !parameter_fill(self, value))
            return false;
    }
    return true;
}

static bool values_check(const start_t *self)
{
    for (size_t i = 0; i < self->count; i++) {
        const char *given = self->values[i];
        bool is_known = false;

        for (size_t f = 0; f < self->flags.count; f++)
            is_known |= strcmp(self->flags.at[f].name, "param") == 0 &&
                        has_name(self->flags.at[f].value, given);
        if (!is_known || !strchr(given, '='))
            return error_set(FAULT_INPUT,
                             "'%s' is not NAME=VALUE for a parameter of the template: 'jm "
                             "template show %s' lists them",
                             given, self->name);
    }
    return true;
}

/* The caller's flags, and the files that they and the values name. */
static bool given_add(start_t *self, jm_flags_t given)
{
    for (size_t i = 0; i < self->count; i++) {
        const char *value = strchr(self->values[i], '=') + 1;

        if (!template_files_names_one(value))
            continue;
        if (!template_files_add(&self->files, value))
            return false;
        flag_add(self, "attach", value);
    }
    for (size_t i = 0; i < given.count; i++) {
        const jm_flag_t *flag = &given.at[i];

        if (strcmp(flag->name, "attach") == 0 && *flag->value != '/' &&
            !template_files_add(&self->files, flag->value))
            return false;
        VECTOR_PUSH(self->flags, *flag);
    }
    flag_add(self, "attach", ".");
    return true;
}

jm_status_t jm_template_submit(jm_t *jm, const char *name, const char *const *values, size_t count,
                               const jm_scripts_t *given, jm_dcr_jobs_t *jobs)
{
    start_t self = {name, values, .count = count};
    jm_template_t *saved;

    *jobs = (jm_dcr_jobs_t){0};

    bool submitted =
        jm_template_get(jm, name, &saved) == JM_OK && saved_flags_add(&self, saved) &&
        values_check(&self) && template_files_unpack(&self.files, jm, saved->job) &&
        given_add(&self, given->flags) &&
        template_files_submit(
            &self.files, &(jm_scripts_t){{self.flags.at, self.flags.count}, given->program}, jobs);

    template_files_remove(&self.files);
    jm_template_free(saved);
    free(self.flags.at);
    arena_clear(&self.arena);
    return error_status(submitted);
}
