#include "jobmanager/config.h"

#include "common/base/limits.h"
#include "common/base/units.h"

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

static bool scheduling_check(const char *text, fault_t *fault)
{
    return strcasecmp(text, "fifo") == 0 || strcasecmp(text, "fair") == 0 ||
           fault_set(fault, FAULT_INPUT, "'%s' is neither \"fifo\" nor \"fair\"", text);
}

static bool placement_check(const char *text, fault_t *fault)
{
    return strcasecmp(text, "learned") == 0 || strcasecmp(text, "first-free") == 0 ||
           fault_set(fault, FAULT_INPUT, "'%s' is neither \"learned\" nor \"first-free\"", text);
}

static bool folder_check(const char *text, fault_t *fault)
{
    return !*text || *text == '/' ||
           fault_set(fault, FAULT_INPUT, "'%s' is not a whole path, from /", text);
}

typedef bool amount_parser_t(const char *text, uint64_t *amount, fault_t *fault);

static bool count_parse(const char *text, uint64_t *count, fault_t *fault)
{
    return units_parse_count(text, 1, INT32_MAX, count, fault);
}

/* "ann=50" was surely not meant as bytes. */
static bool quota_parse(const char *text, uint64_t *bytes, fault_t *fault)
{
    *bytes = 0;
    return strcasecmp(text + strspn(text, " "), "none") == 0 ||
           (units_parse_size(text, bytes, fault) &&
            ((*bytes >= KIB && *bytes <= INT64_MAX / 2) ||
             fault_set(fault, FAULT_INPUT, "'%s' is no quota: write a size such as 50G, or none",
                       text)));
}

static bool named_count_parse(const char *text, amount_parser_t *parse, int *name_length,
                              uint64_t *count, fault_t *fault)
{
    const char *equals = strrchr(text, '=');

    *name_length = equals ? (int)(equals - text) : 0;
    while (*name_length > 0 && text[*name_length - 1] == ' ')
        --*name_length;
    if (*name_length == 0)
        return fault_set(fault, FAULT_INPUT, "'%s' is not NAME=%s", text,
                         parse == count_parse ? "COUNT" : "SIZE");
    return parse(equals + 1, count, fault);
}

static bool named_count_check(const char *text, fault_t *fault)
{
    uint64_t count;
    int length;

    return named_count_parse(text, count_parse, &length, &count, fault);
}

static bool named_quota_check(const char *text, fault_t *fault)
{
    uint64_t bytes;
    int length;

    return named_count_parse(text, quota_parse, &length, &bytes, fault);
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
     .help = "an Executor's job goes this long after its program has ended (10m)"},
    {FIELD(keep_silent, SETTING_DURATION), SECOND, DURATION_LIMIT, "TIME",
     .help = "how long it is kept for a program that is only silent (7d)"},
    {FIELD(keep_delivered, SETTING_DURATION), SECOND, DURATION_LIMIT, "TIME",
     .help = "how long a job stays once 'jm run' has delivered it (7d)"},
    {FIELD(keep, SETTING_DURATION), 0, DURATION_LIMIT, "TIME",
     .help = "destroy any job this long after it has ended (never)"},
    {FIELD(keep_workers, SETTING_DURATION), 0, DURATION_LIMIT, "TIME",
     .help = "forget a worker that has been gone this long; 0 for never (30d)"},
    {FIELD(wake_on_lan, SETTING_BOOL), .help = "wake sleeping workers when tasks wait for them"},
    {FIELD(user_disk, SETTING_TEXTS), .value_name = "USER=SIZE", .check = named_quota_check,
     .help = "the most that a user may store here; * is every other user"},
    {FIELD(backup_folder, SETTING_TEXT), .value_name = "DIR", .check = folder_check,
     .help = "make timed backups, in this folder"},
    {FIELD(backup_every, SETTING_DURATION), SECOND, DURATION_LIMIT, "TIME",
     .help = "the time between them (1d)"},
    {FIELD(backup_keep, SETTING_COUNT), 1, INT32_MAX, "N", .help = "how many of them stay (7)"},
    {FIELD(on_event, SETTING_TEXT), .value_name = "COMMAND",
     .help = "run this for a lost or faulty worker, a low disk, a failed backup, and --mail"},
    {FIELD(event_interval, SETTING_DURATION), 0, DAY, "TIME",
     .help = "the least time between two runs for one kind of event (5m)"},
    {FIELD(disk_low, SETTING_SIZE), .value_name = "SIZE",
     .help = "a disk with less than this free is an event (5G)"},
    {FIELD(idle_exit, SETTING_DURATION), 0, DURATION_LIMIT, "TIME",
     .help = "exit after this long with no job and no client (never)"},
    {FIELD(scheduling, SETTING_TEXT), .value_name = "fifo|fair", .check = scheduling_check,
     .help = "the oldest job first, or the user with the least recent use (fifo)"},
    {FIELD(share, SETTING_TEXTS), .value_name = "USER=N", .check = named_count_check,
     .help = "a user's weight under fair scheduling (1)"},
    {FIELD(usage_half_life, SETTING_DURATION), SECOND, DURATION_LIMIT, "TIME",
     .help = "past use counts half after this long (1d)"},
    {FIELD(user_slots, SETTING_TEXTS), .value_name = "USER=N", .check = named_count_check,
     .help = "the most slots that a user may hold; * is every other user"},
    {FIELD(user_priority, SETTING_COUNT), 0, INT32_MAX, "N",
     .help = "the highest --priority for users who are not admins, under fifo (0)"},
    {FIELD(preemption, SETTING_BOOL),
     .help = "end running tasks for a higher priority or a fair share; they run again later"},
    {FIELD(resource, SETTING_TEXTS), .value_name = "NAME=N", .check = named_count_check,
     .help = "a count that the whole cluster shares, such as licence seats"},
    {FIELD(placement, SETTING_TEXT), .value_name = "learned|first-free", .check = placement_check,
     .help = "whether a job's last tasks are kept for faster workers (learned)"},
    {FIELD(direct_transfers, SETTING_BOOL),
     .help = "let workers fetch files from each other, not only from the manager (true)"},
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
        .keep_silent = 7 * DAY,
        .keep_delivered = 7 * DAY,
        .keep_workers = 30 * DAY,
        .backup_folder = "",
        .backup_every = DAY,
        .backup_keep = 7,
        .on_event = "",
        .event_interval = 5 * MINUTE,
        .disk_low = 5 * GIB,
        .scheduling = "fifo",
        .placement = "learned",
        .direct_transfers = true,
        .usage_half_life = DAY,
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
    settings_load(&program, config, &config->arena, argc, argv, NULL);
    paths_anchor(config, argc, argv);
}

bool config_reload(config_t *config, int argc, char **argv, fault_t *fault)
{
    config_t fresh;

    config_default(&fresh);

    bool read = settings_reload(&program, &fresh, &fresh.arena, argc, argv, fault);

    if (!read) {
        arena_clear(&fresh.arena);
        return false;
    }
    fresh.state = config->state;
    fresh.listen = config->listen;
    fresh.name = config->name;
    arena_adopt(&fresh.arena, &config->arena); /* the arguments point into it too */
    *config = fresh;
    return true;
}

static named_counts_t named_counts_parse(arena_t *arena, setting_texts_t texts,
                                         amount_parser_t *parse)
{
    named_count_t *counts = arena_alloc(arena, texts.count * sizeof *counts);
    fault_t checked_before;

    for (size_t i = 0; i < texts.count; i++) {
        int length;

        named_count_parse(texts.at[i], parse, &length, &counts[i].count, &checked_before);
        counts[i].name = arena_format(arena, "%.*s", length, texts.at[i]);
    }
    return (named_counts_t){counts, texts.count};
}

core_settings_t config_for_core(config_t *config, const curve_key_t *secret)
{
    return (core_settings_t){
        .name = config->name,
        .personal = config->personal,
        .worker_lease = config->worker_lease,
        .client_lease = config->client_lease,
        .keep_silent = config->keep_silent,
        .keep_delivered = config->keep_delivered,
        .keep = config->keep,
        .wakes_workers = config->wake_on_lan,
        .keep_workers = config->keep_workers,
        .disk_low = *config->on_event ? config->disk_low : 0,
        .hears_events = *config->on_event != '\0',
        .secret = *secret,
        .fair = strcasecmp(config->scheduling, "fair") == 0,
        .preemption = config->preemption,
        .through_manager = !config->direct_transfers,
        .first_free_slot = strcasecmp(config->placement, "first-free") == 0,
        .usage_half_life = config->usage_half_life,
        .user_priority = (int32_t)config->user_priority,
        .shares = named_counts_parse(&config->arena, config->share, count_parse),
        .user_slots = named_counts_parse(&config->arena, config->user_slots, count_parse),
        .user_disk = named_counts_parse(&config->arena, config->user_disk, quota_parse),
        .resources = named_counts_parse(&config->arena, config->resource, count_parse),
    };
}

char **config_describe(const config_t *config, arena_t *arena, size_t *count)
{
    return settings_describe(table, config, arena, count);
}
