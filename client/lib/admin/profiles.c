/* The user's saved profiles. */
#include "client/lib/connection/error.h"
#include "client/lib/connection/home.h"
#include "client/lib/connection/json.h"
#include "client/lib/submit/options.h"
#include "common/base/fs.h"
#include "common/config/profile.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static json_t *defaults_json(arena_t *arena, const char *path)
{
    profile_default_t *defaults;
    size_t count;

    if (!profile_defaults(path, arena, &defaults, &count, error_fault()))
        return NULL;

    json_t *options = json_object();

    for (size_t i = 0; i < count; i++) {
        if (!json_object_get(options, defaults[i].option))
            json_put(options, defaults[i].option, json_array());
        json_array_append_new(json_object_get(options, defaults[i].option),
                              json_text(defaults[i].value));
    }
    return options;
}

static json_t *profile_json(arena_t *arena, const char *name, const char *chosen)
{
    const char *path =
        arena_format(arena, "%s/%s" PROFILE_SUFFIX, home_profiles_folder(arena), name);
    json_t *json = json_pack("{so so sb}", "name", json_text(name), "path", json_text(path),
                             "default", chosen && strcmp(name, chosen) == 0);
    profile_t profile = {.manager = LOCAL_PROFILE, .personal = true};
    bool read = strcmp(name, LOCAL_PROFILE) == 0 || profile_read(path, &profile, error_fault());
    json_t *options = read ? defaults_json(arena, path) : NULL;

    if (!options) {
        json_put(json, "error", json_text(jm_error()));
        return json;
    }
    json_put(json, "manager", json_text(profile.manager));
    json_put(json, "address", json_text(profile.address));
    json_put(json, "user", json_text(profile.user));
    json_put(json, "personal", json_boolean(profile.personal));
    json_put(json, "options", options);
    return json;
}

static int is_saved_profile(const struct dirent *entry)
{
    const char *suffix = strrchr(entry->d_name, '.');

    return entry->d_name[0] != '.' && suffix && strcmp(suffix, PROFILE_SUFFIX) == 0 &&
           strcmp(entry->d_name, LOCAL_PROFILE PROFILE_SUFFIX) != 0;
}

jm_status_t jm_report_profiles(char **json)
{
    arena_t arena = {0};
    const char *chosen = home_default_read(&arena);
    json_t *report = json_array();
    struct dirent **entries = NULL;
    int count = scandir(home_profiles_folder(&arena), &entries, is_saved_profile, alphasort);

    json_array_append_new(report, profile_json(&arena, LOCAL_PROFILE, chosen));
    for (int i = 0; i < count; i++) {
        *strrchr(entries[i]->d_name, '.') = '\0';
        json_array_append_new(report, profile_json(&arena, entries[i]->d_name, chosen));
        free(entries[i]);
    }
    free(entries);
    arena_clear(&arena);
    return json_deliver(report, true, json);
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
