/* The user's saved profiles. */
#include "client/lib/connection/error.h"
#include "client/lib/connection/home.h"
#include "client/lib/reports/report.h"
#include "client/lib/submit/options.h"
#include "common/base/fs.h"
#include "common/config/profile.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* {NAME: [VALUE]} */
static json_t *options_json(const jm_profile_t *profile)
{
    json_t *json = json_object();

    for (size_t i = 0; i < profile->option_count; i++) {
        const jm_profile_option_t *option = &profile->options[i];

        if (!json_object_get(json, option->name))
            json_put(json, option->name, json_array());
        json_array_append_new(json_object_get(json, option->name), json_string(option->value));
    }
    return json;
}

static json_t *profile_json(const jm_profile_t *profile)
{
    json_t *json = json_pack("{ss ss sb}", "name", profile->name, "path", profile->path, "default",
                             profile->is_default);

    if (*profile->error) {
        json_put(json, "error", json_string(profile->error));
        return json;
    }
    json_put(json, "manager", json_string(profile->manager));
    json_put(json, "address", json_string(profile->address));
    json_put(json, "user", json_string(profile->user));
    json_put(json, "personal", json_boolean(profile->personal));
    json_put(json, "options", options_json(profile));
    return json;
}

static json_t *profiles_json(const void *report)
{
    const jm_profiles_report_t *self = report;
    json_t *json = json_array();

    for (size_t i = 0; i < self->count; i++)
        json_array_append_new(json, profile_json(&self->profiles[i]));
    return json;
}

static bool options_read(arena_t *arena, const char *path, jm_profile_t *entry)
{
    profile_default_t *defaults;
    size_t count;

    if (!profile_defaults(path, arena, &defaults, &count, error_fault()))
        return false;

    jm_profile_option_t *options = arena_alloc(arena, count * sizeof *options);

    for (size_t i = 0; i < count; i++)
        options[i] = (jm_profile_option_t){report_text(arena, defaults[i].option),
                                           report_text(arena, defaults[i].value)};
    entry->options = options;
    entry->option_count = count;
    return true;
}

static jm_profile_t entry_read(arena_t *arena, const char *name, const char *chosen)
{
    const char *path =
        arena_format(arena, "%s/%s" PROFILE_SUFFIX, home_profiles_folder(arena), name);
    jm_profile_t entry = {.name = report_text(arena, name),
                          .path = report_text(arena, path),
                          .is_default = chosen && strcmp(name, chosen) == 0};
    profile_t profile = {.manager = LOCAL_PROFILE, .personal = true};
    bool read = (strcmp(name, LOCAL_PROFILE) == 0 || profile_read(path, &profile, error_fault())) &&
                options_read(arena, path, &entry);

    if (!read)
        profile = (profile_t){0};
    entry.error = report_text(arena, read ? "" : jm_error());
    entry.manager = report_text(arena, profile.manager);
    entry.address = report_text(arena, profile.address);
    entry.user = report_text(arena, profile.user);
    entry.personal = profile.personal;
    return entry;
}

static int is_saved_profile(const struct dirent *entry)
{
    const char *suffix = strrchr(entry->d_name, '.');

    return entry->d_name[0] != '.' && suffix && strcmp(suffix, PROFILE_SUFFIX) == 0 &&
           strcmp(entry->d_name, LOCAL_PROFILE PROFILE_SUFFIX) != 0;
}

jm_status_t jm_get_profiles_report(jm_profiles_report_t **report)
{
    jm_profiles_report_t *self = report_new(sizeof *self, profiles_json);
    arena_t *arena = report_arena(self);
    const char *chosen = home_default_read(arena);
    struct dirent **files = NULL;
    int count = scandir(home_profiles_folder(arena), &files, is_saved_profile, alphasort);
    jm_profile_t *profiles = arena_alloc(arena, (size_t)(1 + MAX(count, 0)) * sizeof *profiles);

    profiles[self->count++] = entry_read(arena, LOCAL_PROFILE, chosen);
    for (int i = 0; i < count; i++) {
        *strrchr(files[i]->d_name, '.') = '\0';
        profiles[self->count++] = entry_read(arena, files[i]->d_name, chosen);
        free(files[i]);
    }
    free(files);
    self->profiles = profiles;
    *report = self;
    return JM_OK;
}

jm_status_t jm_report_profiles(char **json)
{
    jm_profiles_report_t *report;

    jm_get_profiles_report(&report);
    return report_deliver(report, json);
}

/* NULL if there is none of that name. */
static const char *saved_path(arena_t *arena, const char *name)
{
    const char *path = home_profile_path(arena, name);

    if (!path || access(path, F_OK) == 0)
        return path;
    fault_record(error_fault(), FAULT_INPUT, "there is no profile '%s': 'jm profiles' lists them",
                 name);
    return NULL;
}

jm_status_t jm_profile_use(const char *name)
{
    arena_t arena = {0};
    bool chosen =
        (strcmp(name, LOCAL_PROFILE) == 0 || saved_path(&arena, name)) && home_default_write(name);

    arena_clear(&arena);
    return error_status(chosen);
}

static bool profile_remove(arena_t *arena, const char *name)
{
    if (strcmp(name, LOCAL_PROFILE) == 0)
        return error_set(FAULT_INPUT, "'local' is the personal cluster, and is always there");

    const char *chosen = home_default_read(arena);
    const char *path = saved_path(arena, name);

    if (!path || (chosen && strcmp(chosen, name) == 0 && !home_default_write(LOCAL_PROFILE)))
        return false;
    return unlink(path) == 0 || error_set(FAULT_FAILED, "cannot remove '%s': %m", path);
}

jm_status_t jm_profile_remove(const char *name)
{
    arena_t arena = {0};
    bool removed = profile_remove(&arena, name);

    arena_clear(&arena);
    return error_status(removed);
}

static bool default_set(draft_t *trial, const char *profile, const char *name, const char *value)
{
    const jm_option_t *option = option_find(name);
    profile_choice_t choice;

    if (!option || !option_check_as_default(option) ||
        (value && !option_apply(option, trial, value)) ||
        !home_choose_profile(&trial->arena, profile, &choice))
        return false;
    if (choice.local && !fs_make_folders(home_profiles_folder(&trial->arena), 0700, error_fault()))
        return false;
    return profile_set_default(choice.path, option->name, value, option->repeatable, error_fault());
}

jm_status_t jm_profile_set(const char *profile, const char *option, const char *value)
{
    draft_t trial;

    draft_init(&trial);

    bool set = default_set(&trial, profile, option, value);

    draft_free(&trial);
    return error_status(set);
}
