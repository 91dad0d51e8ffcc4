#include "jobmanager/config.h"

#include "common/limits.h"
#include "common/units.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool listen_check(const char *text, fault_t *fault)
{
    const char *colon = strrchr(text, ':');
    uint64_t port;

    if (*text == '/' ||
        (colon && colon != text && units_parse_count(colon + 1, 0, 65535, &port, fault)))
        return true;
    return fault_set(fault, FAULT_INPUT, "'%s' is not HOST:PORT, such as 0.0.0.0:%d", text,
                     DEFAULT_PORT);
}

static bool name_check(const char *text, fault_t *fault)
{
    return (*text && strlen(text) <= NAME_LIMIT) ||
           fault_set(fault, FAULT_INPUT, "a name has from 1 to %u bytes", NAME_LIMIT);
}

#define FIELD(key, type) #key, type, offsetof(config_t, key)

static const setting_t table[] = {
    {FIELD(state, SETTING_TEXT), .value_name = "DIR",
     .help = "the folder for the database and stored files"},
    {FIELD(listen, SETTING_TEXT), .value_name = "HOST:PORT", .check = listen_check,
     .help = "where to listen: all addresses on port 27350 by default"},
    {FIELD(name, SETTING_TEXT), .value_name = "NAME", .check = name_check,
     .help = "the cluster's name: this host's by default"},
    {FIELD(worker_lease, SETTING_DURATION), SECOND, DAY, "TIME",
     .help = "a worker that is silent this long has lost its tasks (20s)"},
    {FIELD(client_lease, SETTING_DURATION), SECOND, DURATION_LIMIT, "TIME",
     .help = "an Executor's job goes when its program is silent this long (10m)"},
    {FIELD(keep_delivered, SETTING_DURATION), SECOND, DURATION_LIMIT, "TIME",
     .help = "how long a job stays once 'jm run' has delivered it (7d)"},
    {FIELD(idle_exit, SETTING_DURATION), 0, DURATION_LIMIT, "TIME",
     .help = "exit after this long with no job and no client (never)"},
    {FIELD(personal, SETTING_BOOL), .flag_only = true,
     .help = "serve this account alone, and stop the workers on exit"},
    {FIELD(restore, SETTING_TEXT), .value_name = "FILE", .flag_only = true,
     .help = "fill an empty state folder from a backup, then start"},
    {0},
};

static const settings_program_t program = {
    "jobmanagerd", "Keeps a cluster's jobs, and hands their tasks to its workers.",
    "/etc/jobmanager/jobmanagerd.conf", table};

static void config_default(config_t *config)
{
    char host[HOST_NAME_MAX + 1] = "";

    gethostname(host, HOST_NAME_MAX);
    *config = (config_t){
        .state = "/var/lib/jobmanager/manager",
        .worker_lease = 20 * SECOND,
        .client_lease = 10 * MINUTE,
        .keep_delivered = 7 * DAY,
    };
    config->name = arena_string(&config->arena, host);
    config->listen = arena_format(&config->arena, "0.0.0.0:%d", DEFAULT_PORT);
}

static char *path_anchor(config_t *config, const char *prefix, const char *path)
{
    char *here = *path == '/' ? NULL : getcwd(NULL, 0);
    char *anchored =
        arena_format(&config->arena, "%s%s%s%s", prefix, here ? here : "", here ? "/" : "", path);

    free(here);
    return anchored;
}

/* The manager moves into its state folder, and must still find these files from there. */
static void paths_anchor(config_t *config, int argc, char **argv)
{
    static const char joined[] = "--config=";

    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i - 1], "--config") == 0)
            argv[i] = path_anchor(config, "", argv[i]);
        else if (strncmp(argv[i], joined, strlen(joined)) == 0)
            argv[i] = path_anchor(config, joined, argv[i] + strlen(joined));
    }
    if (config->restore)
        config->restore = path_anchor(config, "", config->restore);
}

void config_load(config_t *config, int argc, char **argv)
{
    config_default(config);
    settings_load(&program, config, &config->arena, argc, argv);
    paths_anchor(config, argc, argv);
}

bool config_reload(config_t *config, int argc, char **argv, fault_t *fault)
{
    config_t fresh;

    config_default(&fresh);

    bool read = settings_reload(&program, &fresh, &fresh.arena, argc, argv, fault);

    if (read) {
        config->worker_lease = fresh.worker_lease;
        config->client_lease = fresh.client_lease;
        config->keep_delivered = fresh.keep_delivered;
        config->idle_exit = fresh.idle_exit;
    }
    arena_clear(&fresh.arena);
    return read;
}

char **config_describe(const config_t *config, arena_t *arena, size_t *count)
{
    return settings_describe(table, config, arena, count);
}
