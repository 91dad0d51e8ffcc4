#include "client/lib/connection/home.h"

#include "client/lib/connection/error.h"
#include "common/base/fs.h"
#include "common/base/limits.h"

#include <errno.h>
#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ENABLED_UNITS "/etc/systemd/system/multi-user.target.wants" /* by `jm setup` */

static const char *variable(const char *name)
{
    const char *value = getenv(name);

    return value && *value ? value : NULL;
}

static const char *path_absolute(arena_t *arena, const char *path)
{
    char here[PATH_MAX];

    if (path[0] == '/' || !getcwd(here, sizeof here))
        return arena_string(arena, path);
    return arena_format(arena, "%s/%s", here, path);
}

static const char *account_home(arena_t *arena)
{
    const char *home = variable("HOME");
    struct passwd entry;
    struct passwd *found = NULL;

    if (home)
        return home;
    getpwuid_r(geteuid(), &entry, arena_alloc(arena, 16 * KIB), 16 * KIB, &found);
    return found ? found->pw_dir : "/nonexistent";
}

static const char *base_folder(arena_t *arena, const char *xdg_variable, const char *under_home)
{
    const char *moved = variable("JM_HOME");
    const char *xdg = variable(xdg_variable);

    if (moved)
        return path_absolute(arena, moved);
    if (xdg && xdg[0] == '/')
        return arena_format(arena, "%s/jobmanager", xdg);
    return path_absolute(arena,
                         arena_format(arena, "%s/%s/jobmanager", account_home(arena), under_home));
}

const char *home_profiles_folder(arena_t *arena)
{
    return arena_format(arena, "%s/profiles", base_folder(arena, "XDG_CONFIG_HOME", ".config"));
}

const char *home_host_name(arena_t *arena)
{
    char name[HOST_NAME_MAX + 1] = "";

    gethostname(name, sizeof name - 1);
    return arena_string(arena, name[0] ? name : "localhost");
}

const char *home_personal_folder(arena_t *arena)
{
    return arena_format(arena, "%s/local/%s", base_folder(arena, "XDG_STATE_HOME", ".local/state"),
                        home_host_name(arena));
}

const char *home_marks_folder(arena_t *arena)
{
    return arena_format(arena, "%s/marks", base_folder(arena, "XDG_STATE_HOME", ".local/state"));
}

const char *home_memos_folder(arena_t *arena)
{
    return arena_format(arena, "%s/sent/%s", base_folder(arena, "XDG_CACHE_HOME", ".cache"),
                        home_host_name(arena));
}

static bool name_valid(const char *name)
{
    return name[0] && name[0] != '.' && strlen(name) <= NAME_LIMIT && !strpbrk(name, "/\r\n");
}

const char *home_profile_path(arena_t *arena, const char *name)
{
    if (name_valid(name))
        return arena_format(arena, "%s/%s" PROFILE_SUFFIX, home_profiles_folder(arena), name);
    fault_record(error_fault(), FAULT_INPUT,
                 "'%s' cannot name a profile: use up to %u bytes, with no slash or leading dot",
                 name, NAME_LIMIT);
    return NULL;
}

static const char *default_path(arena_t *arena)
{
    return arena_format(arena, "%s/default", home_profiles_folder(arena));
}

const char *home_default_read(arena_t *arena)
{
    const char *path = default_path(arena);
    const char *name = NULL;
    bytes_t text = {0};

    if (access(path, F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR))
        return LOCAL_PROFILE;
    if (fs_read_file(path, KIB, &text, error_fault()))
        name = arena_format(arena, "%.*s", (int)strcspn((char *)text.at, "\r\n"), text.at);
    free(text.at);
    return name;
}

bool home_default_write(const char *name)
{
    arena_t arena = {0};
    const char *line = arena_format(&arena, "%s\n", name);
    bool written = fs_make_folders(home_profiles_folder(&arena), 0700, error_fault()) &&
                   fs_replace_file(default_path(&arena), line, strlen(line), 0600, error_fault());

    arena_clear(&arena);
    return written;
}

static bool file_exists(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && !S_ISDIR(status.st_mode);
}

bool home_lacks_labs_profile(arena_t *arena)
{
    return !variable("JM_HOME") && access(default_path(arena), F_OK) != 0 &&
           (file_exists(ENABLED_UNITS "/workerd.service") ||
            file_exists(ENABLED_UNITS "/jobmanagerd.service"));
}

bool home_choose_profile(arena_t *arena, const char *wanted, profile_choice_t *choice)
{
    const char *given = wanted ? wanted : variable("JM_PROFILE");
    const char *name = given ? given : home_default_read(arena);

    if (!name)
        return false;
    choice->named = given;
    choice->local = strcmp(name, LOCAL_PROFILE) == 0;
    choice->path = name_valid(name) ? home_profile_path(arena, name) : NULL;
    if (choice->local || (choice->path && file_exists(choice->path)))
        return true;
    if (!given)
        return error_set(FAULT_INPUT,
                         "the default profile '%s' is missing: join again, or choose another with "
                         "'jm profiles'",
                         name);
    choice->path = path_absolute(arena, name);
    if (strchr(name, '/') || file_exists(name))
        return true;
    return error_set(FAULT_INPUT, "there is no profile or file '%s'%s: 'jm profiles' lists them",
                     name, wanted ? "" : ", which JM_PROFILE names");
}
