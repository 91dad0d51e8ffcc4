/* Replays a log in the Standard Workload Format on a pool too small for it, under FIFO and under
 * fair scheduling. Each of the log's jobs is one task in one slot. */
#include "tests/sim/studies/pool.h"

#include <archive.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OVERLOAD 1.25 /* the log's work over what the pool can do in the log's time */
#define SLOTS_A_HOST 16U
#define SWF_FIELDS 12
#define USER_NUMBER_LIMIT 100000

typedef struct {
    int64_t submitted, work;
    size_t user;
} entry_t;

typedef struct {
    double work;
    port_t *port;
} person_t;

typedef struct {
    double light_wait, heavy_wait, utilisation, days;
} outcome_figures_t;

static struct {
    VECTOR(entry_t) entries;
    VECTOR(person_t) people; /* by the log's own numbers */
    size_t users;
    double work;
    int64_t span;
} history;

static struct {
    int64_t began;
    size_t submitted, ended;
    double busy; /* within the log's span */
    figures_t light_waits, heavy_waits;
    event_t next;
} replay;

static char *file_read(const char *path)
{
    struct archive *reader = archive_read_new();
    struct archive_entry *entry;
    bytes_t text = {0};
    la_ssize_t got = -1;

    archive_read_support_filter_all(reader);
    archive_read_support_format_raw(reader);
    if (archive_read_open_filename(reader, path, MIB) == ARCHIVE_OK &&
        archive_read_next_header(reader, &entry) == ARCHIVE_OK)
        while (VECTOR_RESERVE(text, MIB),
               (got = archive_read_data(reader, text.at + text.count, MIB)) > 0)
            text.count += (size_t)got;
    expect(got == 0, "cannot read '%s': %s", path, archive_error_string(reader));
    archive_read_free(reader);
    bytes_append(&text, "", 1);
    return (char *)text.at;
}

/* A comment, or a job whose time or user the log does not know, adds nothing. */
static void line_take(char *line)
{
    enum {
        SUBMIT_TIME = 1,
        RUN_TIME = 3,
        USER = 11
    };
    double fields[SWF_FIELDS];

    for (int i = 0; i < SWF_FIELDS; i++) {
        char *start = line;

        fields[i] = strtod(start, &line);
        if (line == start)
            return;
    }
    if (fields[RUN_TIME] < 0 || fields[USER] < 0 || fields[USER] > USER_NUMBER_LIMIT)
        return;

    entry_t entry = {(int64_t)(fields[SUBMIT_TIME] * SECOND), (int64_t)(fields[RUN_TIME] * SECOND),
                     (size_t)fields[USER]};

    while (history.people.count <= entry.user)
        VECTOR_PUSH(history.people, (person_t){0});
    entry.work = MAX(entry.work, SECOND);
    history.users += history.people.at[entry.user].work == 0;
    history.people.at[entry.user].work += (double)entry.work;
    history.work += (double)entry.work;
    history.span = MAX(history.span, entry.submitted);
    VECTOR_PUSH(history.entries, entry);
}

/* One who asks for less than an equal share of all the work. */
static bool is_light(const person_t *person)
{
    return person->work < history.work / (double)history.users;
}

static void on_start(run_t *run)
{
    const entry_t *entry = &history.entries.at[pool_label(run)];
    figures_t *waits =
        is_light(&history.people.at[entry->user]) ? &replay.light_waits : &replay.heavy_waits;
    int64_t now = agenda_now() - replay.began;

    run->work = (double)entry->work;
    replay.busy += (double)MAX(MIN(entry->work, history.span - now), 0);
    VECTOR_PUSH(*waits, (double)(now - entry->submitted) / SECOND);
}

static void on_end(const run_t *run)
{
    replay.ended += run->reason == PB__REASON__SUCCEEDED;
}

static void on_arrival(void *unused)
{
    const entry_t *entry = &history.entries.at[replay.submitted];

    pool_submit(history.people.at[entry->user].port, (Pb__JobOptions)PB__JOB_OPTIONS__INIT, 1,
                replay.submitted);
    if (++replay.submitted < history.entries.count)
        event_set(&replay.next, replay.began + entry[1].submitted, on_arrival, unused);
}

static bool all_have_ended(void)
{
    return replay.ended == history.entries.count;
}

static outcome_figures_t history_replay(uint32_t hosts, bool fair)
{
    static const workload_t workload = {.start = on_start, .end = on_end};
    core_settings_t settings = pool_settings();

    settings.worker_lease = HOUR; /* weeks of heartbeats would be most of the work */
    settings.fair = fair;
    replay = (typeof(replay)){0};
    chance_seed(1);
    pool_open(settings, &workload);
    for (uint32_t i = 0; i < hosts; i++)
        pool_add_host(SLOTS_A_HOST);
    for (size_t i = 0; i < history.people.count; i++)
        history.people.at[i].port = history.people.at[i].work > 0 ? pool_add_user() : NULL;
    pool_await_all();
    replay.began = agenda_now();
    event_after(&replay.next, history.entries.at->submitted, on_arrival, NULL);
    pool_run_until(all_have_ended);

    outcome_figures_t figures = {figures_quantile(&replay.light_waits, 0.5),
                                 figures_quantile(&replay.heavy_waits, 0.5),
                                 replay.busy / ((double)history.span * hosts * SLOTS_A_HOST),
                                 (double)(agenda_now() - replay.began) / DAY};

    printf("%-5s %12.0f s %12.0f s %12.0f s %11.2f%% %8.2f days\n", fair ? "fair" : "FIFO",
           figures.light_wait, figures_quantile(&replay.light_waits, 0.9), figures.heavy_wait,
           100 * figures.utilisation, figures.days);
    free(replay.light_waits.at);
    free(replay.heavy_waits.at);
    pool_close();
    return figures;
}

bool study_fairness(const char *path)
{
    char *text = file_read(path), *rest = text;
    size_t light_users = 0, light_jobs = 0;

    while (rest)
        line_take(strsep(&rest, "\n"));
    free(text);
    expect(history.span > 0, "'%s' holds no jobs in the Standard Workload Format", path);

    uint32_t hosts =
        (uint32_t)MAX(history.work / (double)history.span / OVERLOAD / SLOTS_A_HOST, 1);

    for (size_t i = 0; i < history.people.count; i++)
        light_users += history.people.at[i].work > 0 && is_light(&history.people.at[i]);
    for (size_t i = 0; i < history.entries.count; i++)
        light_jobs += is_light(&history.people.at[history.entries.at[i].user]);
    printf("%zu jobs of %zu users over %.1f days, on %u slots; %zu light users have %zu jobs.\n"
           "%-5s %14s %14s %14s %12s %13s\n",
           history.entries.count, history.users, (double)history.span / DAY, hosts * SLOTS_A_HOST,
           light_users, light_jobs, "", "light: median", "light: 90%", "heavy: median",
           "utilisation", "all done in");

    outcome_figures_t fifo = history_replay(hosts, false), fair = history_replay(hosts, true);

    return fair.light_wait <= fifo.light_wait / 2 && fair.utilisation >= fifo.utilisation - 0.001;
}
