#include "worker/desktop/owner.h"

#include "common/base/clock.h"
#include "common/base/kernel_file.h"
#include "common/base/limits.h"
#include "common/base/process_tree.h"
#include "worker/desktop/logind.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <systemd/sd-login.h>

typedef VECTOR(dev_t) devices_t;

static bool session_is(const char *session, int (*get)(const char *, char **), const char *wanted)
{
    char *value = NULL;
    bool same = get(session, &value) >= 0 && strcmp(value, wanted) == 0;

    free(value);
    return same;
}

/* The login screen has a session too, of another class. */
static bool session_is_on_screen(const char *session)
{
    return sd_session_is_active(session) > 0 && session_is(session, sd_session_get_class, "user") &&
           (session_is(session, sd_session_get_type, "x11") ||
            session_is(session, sd_session_get_type, "wayland"));
}

/* False too if logind does not answer: the owner has the benefit of the doubt. */
static bool session_has_hint(sd_bus **bus, const char *session, const char *hint)
{
    char *path = NULL;
    int value = 0;

    if (!*bus && sd_bus_open_system(bus) >= 0)
        sd_bus_set_method_call_timeout(*bus, LOGIND_TIMEOUT);
    if (!*bus || sd_bus_path_encode(LOGIND_PATH "/session", session, &path) < 0 ||
        sd_bus_get_property_trivial(*bus, LOGIND, path, LOGIND ".Session", hint, NULL, 'b',
                                    &value) < 0)
        *bus = sd_bus_close_unref(*bus);
    while (*bus && sd_bus_process(*bus, NULL) > 0)
        continue;
    free(path);
    return value;
}

bool owner_is_at_screen(sd_bus **bus)
{
    char **sessions = NULL;
    int count = sd_get_sessions(&sessions);
    bool present = false;

    for (int i = 0; i < count; i++) {
        present = present || (session_is_on_screen(sessions[i]) &&
                              !session_has_hint(bus, sessions[i], "IdleHint") &&
                              !session_has_hint(bus, sessions[i], "LockedHint"));
        free(sessions[i]);
    }
    free(sessions);
    return present;
}

static void terminal_add(devices_t *terminals, const char *process_folder)
{
    arena_t arena = {0};
    const char *field = kernel_process_stat(&arena, process_folder, PROCESS_STAT_TERMINAL);
    dev_t terminal = (uint32_t)strtol(field, NULL, 10);

    if (terminal)
        VECTOR_PUSH(*terminals, terminal);
    arena_clear(&arena);
}

static size_t devices_count(const devices_t *devices, dev_t device)
{
    size_t count = 0;

    for (size_t i = 0; i < devices->count; i++)
        count += devices->at[i] == device;
    return count;
}

/* Whether it is the controlling terminal of some process, and of no task's. */
static bool terminal_is_a_persons(dev_t terminal)
{
    devices_t everyones = {0}, tasks = {0};
    glob_t processes = {0};
    arena_t arena = {0};

    glob("/proc/[1-9]*", GLOB_NOSORT, NULL, &processes);
    for (size_t i = 0; i < processes.gl_pathc; i++)
        terminal_add(&everyones, processes.gl_pathv[i]);

    pids_t ours = process_tree_list(getpid());

    for (size_t i = 0; i < ours.count; i++)
        terminal_add(&tasks, arena_format(&arena, "/proc/%d", ours.at[i]));

    bool persons = devices_count(&everyones, terminal) > 0 && devices_count(&tasks, terminal) == 0;

    globfree(&processes);
    arena_clear(&arena);
    free(ours.at);
    free(everyones.at);
    free(tasks.at);
    return persons;
}

int64_t owner_terminal_silence(int64_t horizon)
{
    glob_t terminals = {0};
    struct stat status;

    glob("/dev/{pts/,tty}[0-9]*", GLOB_BRACE | GLOB_NOSORT, NULL, &terminals);
    for (size_t i = 0; i < terminals.gl_pathc; i++) {
        if (stat(terminals.gl_pathv[i], &status) != 0)
            continue;

        int64_t silence =
            clock_wall() - status.st_atim.tv_sec * SECOND - status.st_atim.tv_nsec / 1000;

        if (silence >= 0 && silence < horizon && terminal_is_a_persons(status.st_rdev))
            horizon = silence;
    }
    globfree(&terminals);
    return horizon;
}
