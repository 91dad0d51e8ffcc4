#include "worker/options.h"

#include "common/base/fs.h"
#include "common/base/limits.h"
#include "common/base/log.h"
#include "worker/desktop/hours.h"
#include "worker/host/inventory.h"
#include "worker/host/machine.h"

#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool name_check(const char *text, fault_t *fault)
{
    bool plain = *text && *text != '.' && strlen(text) <= NAME_LIMIT;

    for (const char *at = text; *at; at++)
        plain = plain && *at != '/' && !iscntrl((unsigned char)*at);
    return plain || fault_set(fault, FAULT_INPUT,
                              "a name has 1 to %u bytes, no slash or control character, and no "
                              "dot at its start",
                              NAME_LIMIT);
}

static bool variable_check(const char *text, fault_t *fault)
{
    return (*text != '=' && strchr(text, '=')) ||
           fault_set(fault, FAULT_INPUT, "expected NAME=VALUE, not '%s'", text);
}

static bool path_check(const char *text, fault_t *fault)
{
    return (*text == '/' && text[strspn(text, "/")]) ||
           fault_set(fault, FAULT_INPUT, "expected the absolute path of a folder below /, not '%s'",
                     text);
}

static bool resource_check(const char *text, fault_t *fault)
{
    arena_t arena = {0};
    resource_t resource;
    bool valid = resource_parse(text, &arena, &resource, fault);

    arena_clear(&arena);
    return valid;
}

static bool hours_check(const char *text, fault_t *fault)
{
    hours_t hours = {0};

    return hours_add(&hours, text, fault);
}

#define DESKTOP_FIELD(name, kind)                                                                  \
    .key = #name, .type = SETTING_##kind, .offset = offsetof(options_t, desktop.name)
#define FIELD(name, kind) .key = #name, .type = SETTING_##kind, .offset = offsetof(options_t, name)

static const setting_t TABLE[] = {
    {FIELD(state, TEXT), .value_name = "DIR", .help = "the folder for its key and working files"},
    {FIELD(name, TEXT), .value_name = "NAME", .check = name_check,
     .help = "its name in the cluster (default: the host's)"},
    {FIELD(slots, COUNT), .least = 1, .most = SLOTS_LIMIT, .value_name = "N",
     .help = "tasks at once (default: the cores that it may use)"},
    {FIELD(memory, SIZE), .least = MIB, .most = INT64_MAX, .value_name = "SIZE",
     .help = "what its tasks may use in all (default: the memory that it may use)"},
    {FIELD(resource, TEXTS), .value_name = "NAME=N", .check = resource_check,
     .help = "what else tasks may ask for, counted or as NAME=[ID,...]; gpus limits the cards"},
    {FIELD(label, TEXTS), .value_name = "LABEL", .check = name_check,
     .help = "a word for jobs to choose it by, with --on"},
    {FIELD(idle_exit, DURATION), .most = DURATION_LIMIT, .value_name = "TIME",
     .help = "stop after this long without a task"},
    {FIELD(wall_time, DURATION), .most = DURATION_LIMIT, .value_name = "TIME",
     .help = "stop this long after its start, and take no task that would not end by then"},
    {FIELD(profile, TEXT), .value_name = "FILE",
     .help = "run this user's tasks only, as the account that starts it"},
    {FIELD(join, TEXT), .value_name = "TOKEN", .flag_only = true,
     .help = "run everyone's tasks, with a token from 'jm invite --worker'; - reads stdin"},
    {FIELD(join_only, BOOL), .flag_only = true, .help = "exit once it has joined"},
    {FIELD(scratch, TEXT), .value_name = "DIR",
     .help = "where shipped tasks run (default: in the state folder)"},
    {FIELD(scratch_size, SIZE), .most = INT64_MAX, .value_name = "SIZE",
     .help = "what its tasks' files may take in all (default: what the disk can spare)"},
    {FIELD(show, TEXTS), .value_name = "DIR", .check = path_check,
     .help = "a folder that tasks see though it lies in /home, /root or a temporary folder"},
    {FIELD(private_tmp, BOOL),
     .help = "give shipped tasks temporary folders of their own, as a shared worker does"},
    {FIELD(cache_size, SIZE), .most = INT64_MAX, .value_name = "SIZE",
     .help = "how much of the attached files it keeps for later jobs (default: 20G)"},
    {FIELD(peer_port, COUNT), .most = UINT16_MAX, .value_name = "PORT",
     .help = "where other workers fetch files from it (default: any free port)"},
    {FIELD(grace, DURATION), .most = DAY, .value_name = "TIME",
     .help = "from SIGTERM to SIGKILL when a task is ended (default: 10s)"},
    {FIELD(runner_idle, DURATION), .most = DURATION_LIMIT, .value_name = "TIME",
     .help = "how long a runner with no task stays warm (default: 10m)"},
    {FIELD(restart_drain, DURATION), .most = DURATION_LIMIT, .value_name = "TIME",
     .help = "before a restart, take no tasks unless one has run this long (default: 10m)"},
    {FIELD(shell_idle, DURATION), .most = DURATION_LIMIT, .value_name = "TIME",
     .help = "end a task of 'jm shell' that has been idle this long; 0 for never (default: 1h)"},
    {FIELD(no_tunnels, BOOL), .help = "refuse 'jm exec', 'jm shell', 'jm forward' and --stdin"},
    {FIELD(env, TEXTS), .value_name = "NAME=VALUE", .check = variable_check,
     .help = "a variable for every task whose job does not set it"},
    {FIELD(env_since, TEXT), .value_name = "FILE",
     .help = "and its own variables that differ from those in this /proc/PID/environ"},
    {DESKTOP_FIELD(hours, TEXTS), .value_name = "HOURS", .check = hours_check,
     .help = "when it runs tasks, such as 'nights and weekends' (default: always)"},
    {DESKTOP_FIELD(yield, BOOL), .help = "suspend tasks while someone is using this machine"},
    {DESKTOP_FIELD(yield_resume, DURATION), .least = SECOND, .most = DAY, .value_name = "TIME",
     .help = "resume them after this long with no sign of the owner (default: 5m)"},
    {DESKTOP_FIELD(yield_move, DURATION), .most = DAY, .value_name = "TIME",
     .help = "move them to other workers if the owner stays this long (default: 15m)"},
    {DESKTOP_FIELD(yield_load, COUNT), .most = 100UL * SLOTS_LIMIT, .value_name = "PERCENT",
     .help = "others' use of this much of one core is such a sign; 0 for never (default: 75)"},
    {FIELD(first_private_uid, COUNT), .most = INT32_MAX - UINT16_MAX, .value_name = "UID",
     .help = "where the uids of users without an account start (default: above 2000200000)"},
    {FIELD(own_cgroup, BOOL), .help = "its cgroup is its alone, though systemd has not said so"},
    {NULL},
};

static const settings_program_t PROGRAM = {
    .program = "workerd",
    .summary = "Runs the tasks that a jobmanagerd hands it. It stays in the foreground.\n"
               "  workerd --profile FILE      for one user\n"
               "  sudo workerd --join TOKEN   for everyone; later starts need no token",
    .default_file = "/etc/jobmanager/workerd.conf",
    .table = TABLE,
};

static void defaults_set(options_t *self)
{
    char host[HOST_NAME_MAX + 1] = "";

    gethostname(host, sizeof host - 1);
    *self = (options_t){.slots = machine_cpus(),
                        .grace = 10 * SECOND,
                        .restart_drain = 10 * MINUTE,
                        .runner_idle = 10 * MINUTE};
    self->cache_size = 20 * GIB;
    self->shell_idle = HOUR;
    self->memory = machine_memory();
    self->name = arena_string(&self->arena, host);
    self->desktop =
        (desktop_rules_t){.yield_resume = 5 * MINUTE, .yield_move = 15 * MINUTE, .yield_load = 75};
}

/* With the host's name, since machines may share a home folder. */
static char *default_state(options_t *self)
{
    const char *jm_home = getenv("JM_HOME"), *state_home = getenv("XDG_STATE_HOME");
    const struct passwd *account = getpwuid(getuid());
    const char *home = getenv("HOME") ? getenv("HOME") : account ? account->pw_dir : "";
    char host[HOST_NAME_MAX + 1] = "";

    gethostname(host, sizeof host - 1);
    if (jm_home && *jm_home)
        return arena_format(&self->arena, "%s/workers/%s/%s", jm_home, host, self->name);
    if (geteuid() == 0 && !self->profile)
        return "/var/lib/jobmanager/worker";
    if (!state_home || *state_home != '/')
        state_home = arena_format(&self->arena, "%s/.local/state", home);
    return arena_format(&self->arena, "%s/jobmanager/workers/%s/%s", state_home, host, self->name);
}

/* They come first, so that `env` overrides them. The last three are a shell's own doing. */
static bool changed_variables_add(options_t *self, fault_t *fault)
{
    VECTOR(char *) env = {0};
    bytes_t before = {0};

    if (!fs_read_file(self->env_since, 16 * MIB, &before, fault))
        return false;
    for (char **entry = environ; *entry; entry++) {
        size_t at = 0;

        while (at < before.count && strcmp((char *)before.at + at, *entry) != 0)
            at += strlen((char *)before.at + at) + 1;
        if (at >= before.count && fnmatch("@(_|?(OLD)PWD|SHLVL)=*", *entry, FNM_EXTMATCH) != 0)
            VECTOR_PUSH(env, *entry);
    }
    for (size_t i = 0; i < self->env.count; i++)
        VECTOR_PUSH(env, self->env.at[i]);
    self->env.at = arena_copy(&self->arena, env.at, env.count * sizeof *env.at);
    self->env.count = env.count;
    free(env.at);
    free(before.at);
    return true;
}

bool options_load(options_t *self, int argc, char **argv, fault_t *fault)
{
    defaults_set(self);

    bool loaded = settings_load(&PROGRAM, self, &self->arena, argc, argv, fault);

    if (!self->state)
        self->state = default_state(self);
    if (!loaded || !self->env_since || changed_variables_add(self, fault))
        return loaded;
    log_fault("%s", fault->text);
    return false;
}

bool options_reload(options_t *self, int argc, char **argv, fault_t *fault)
{
    defaults_set(self);
    return settings_reload(&PROGRAM, self, &self->arena, argc, argv, fault);
}

char **options_describe(const options_t *self, arena_t *arena, size_t *count)
{
    return settings_describe(TABLE, self, arena, count);
}
