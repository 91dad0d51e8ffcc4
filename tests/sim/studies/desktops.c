/* Tasks of three days on desktops that work nights and weekends. The cores are the real ones; the
 * guardian's saves and the manager's port are modelled here. Time 0 is midnight before a Monday. */
#include "tests/sim/cluster/stored.h"
#include "tests/sim/studies/pool.h"

#include <stdio.h>
#include <stdlib.h>

#define WEEK (7 * DAY)
#define OPENS (19 * HOUR)
#define CLOSES (8 * HOUR)
#define TASK_WORK (3 * DAY)
#define EPOCH (5 * MINUTE) /* the program writes its checkpoint after each */
#define SAVE_SIZE (500 * MIB)
#define PORT_TIME ((int64_t)SAVE_SIZE / 110) /* for one save, at 1 Gbit/s */
#define GRACE (12 * SECOND)
#define CRASH_EVERY WEEK
#define TARGET 0.95

typedef struct {
    save_t save;
    int64_t work;
} saved_t;

typedef struct {
    host_t *host;
    bool is_open;
    event_t change, stop, crash, save, sent;
    caller_t caller;

    /* The latest attempt. */
    uint64_t job, ticket; /* the second once it has ended, and waits for its save */
    uint32_t task, cached_task;
    int64_t work_before, began_at;
    saved_t sending;
    save_t cached;
} desktop_t;

static struct {
    bool checkpoints;
    desktop_t *desktops;
    VECTOR(saved_t) *saves;          /* by task */
    int64_t in_free_at, out_free_at; /* the manager's port */
    uint32_t finished, evicted, crashes;
} study;

static bool is_open_at(int64_t time)
{
    return time % WEEK >= 5 * DAY || time % DAY >= OPENS || time % DAY < CLOSES;
}

static int64_t next_change(int64_t now)
{
    int64_t time = (now / HOUR + 1) * HOUR;

    while (is_open_at(time) == is_open_at(now))
        time += HOUR;
    return time;
}

/* Transfers take the port in turn. Returns when this one ends. */
static int64_t port_take(int64_t *free_at)
{
    return *free_at = MAX(*free_at, agenda_now()) + PORT_TIME;
}

static void on_put_answered(void *owner, const Pb__Message *reply)
{
    desktop_t *self = owner;
    host_t *host = self->host;

    expect(reply->body_case == PB__MESSAGE__BODY_STORED, "a save is refused: %s",
           reply->refusal->text);
    if (self->ticket) {
        worker_core_on_stored(host->core, self->ticket, NULL, host_now(host));
        host_pump(host);
    }
    self->ticket = 0;
}

static void on_sent(void *subject)
{
    desktop_t *self = subject;
    Pb__FileRef *file = stored_put(&self->caller, 0, on_put_answered);

    self->caller.request->put->size = SAVE_SIZE;
    file->job = self->job;
    file->task = self->task;
    file->attempt = self->sending.save.attempt;
    file->stream = self->sending.save.stream;
    VECTOR_PUSH(study.saves[self->task], self->sending);
}

/* False if no epoch has ended since the last save. */
static bool save_begin(desktop_t *self)
{
    int64_t work = self->work_before + MAX(agenda_now() - self->began_at, 0) / EPOCH * EPOCH;

    if (work == self->sending.work)
        return false;
    self->sending.work = work;
    self->sending.save.stream++;
    self->cached = self->sending.save;
    self->cached_task = self->task;
    event_set(&self->sent, port_take(&study.in_free_at), on_sent, self);
    return true;
}

static void on_save_due(void *subject)
{
    desktop_t *self = subject;

    if (!self->sent.serial)
        save_begin(self);
    event_after(&self->save, CHECKPOINT_EVERY, on_save_due, self);
}

static int64_t work_saved(uint32_t task, const save_t *save)
{
    for (size_t i = study.saves[task].count; save->attempt && i-- > 0;)
        if (save_is(&study.saves[task].at[i].save, save->attempt, save->stream))
            return study.saves[task].at[i].work;
    expect(!save->attempt, "task %u is to start from a save that it never made", task);
    return 0;
}

static void on_stop_time(void *subject)
{
    host_t *host = ((desktop_t *)subject)->host;

    worker_core_evict(host->core);
    host_pump(host);
}

static void run_start(run_t *run)
{
    desktop_t *self = &study.desktops[run->host->number];
    const save_t *from = &run->terms.checkpoint;
    bool fetches = from->attempt && !(self->cached_task == run->task &&
                                      save_is(&self->cached, from->attempt, from->stream));
    int64_t now = agenda_now(), closes_at = run->host->closes_at;

    expect(!self->ticket, "%s gets a task while it sends its last save", run->host->port.name);
    self->job = run->job->id;
    self->task = run->task;
    self->work_before = work_saved(run->task, from);
    self->began_at = fetches ? port_take(&study.out_free_at) : now;
    self->sending = (saved_t){{run->attempt, .stream = PB__STREAM__FIRST_SAVE}, self->work_before};
    run->work = (double)(self->began_at - now + TASK_WORK - self->work_before);
    if (!study.checkpoints)
        return;
    event_set(&self->save, self->began_at + CHECKPOINT_EVERY, on_save_due, self);
    event_set(&self->stop, closes_at - MIN(GRACE + save_time(SAVE_SIZE), (closes_at - now) / 2),
              on_stop_time, self);
}

static void run_end(const run_t *run)
{
    desktop_t *self = &study.desktops[run->host->number];

    event_clear(&self->save);
    event_clear(&self->stop);
    study.finished += run->reason == PB__REASON__SUCCEEDED;
    study.evicted += run->reason == PB__REASON__CANCELLED;
    if (run->reason != PB__REASON__CANCELLED) {
        event_clear(&self->sent);
    } else if (study.checkpoints && (save_begin(self) || self->sent.serial)) {
        self->ticket = run->host->tickets;
        worker_core_on_saving(run->host->core, 0);
    }
}

static void hours_keep(desktop_t *self)
{
    host_t *host = self->host;

    self->is_open = is_open_at(agenda_now());
    host->closes_at = self->is_open ? next_change(agenda_now()) : 0;
    if (!host->core)
        return;
    worker_core_pause(host->core, self->is_open ? NULL : "its hours are over");
    if (!self->is_open)
        worker_core_evict(host->core);
    host_pump(host);
}

static void on_hours_change(void *subject)
{
    desktop_t *self = subject;

    hours_keep(self);
    event_set(&self->change, next_change(agenda_now()), on_hours_change, self);
}

/* At any time of its hours but their last, so that it is back before they end. */
static void on_crash_due(void *subject)
{
    desktop_t *self = subject;

    if (self->is_open && agenda_now() > MINUTE && self->host->closes_at > agenda_now() + HOUR) {
        study.crashes++;
        host_crash(self->host, 2 * MINUTE);
    }
    event_after(&self->crash, (int64_t)(chance_bits() % (2 * CRASH_EVERY)), on_crash_due, self);
}

static void desktops_open(uint32_t count)
{
    static const workload_t workload = {run_start, .end = run_end};
    core_settings_t settings = pool_settings();

    settings.worker_lease = 20 * MINUTE; /* or heartbeats would be all of the run */
    pool_open(settings, &workload);
    for (desktop_t *self = study.desktops; self < study.desktops + count; self++) {
        self->host = pool_add_host(1);
        caller_open(&self->caller, self->host->port.name, self->host->port.key, self);
        on_hours_change(self);
        on_crash_due(self);
    }
}

static void desktops_close(uint32_t count)
{
    for (desktop_t *self = study.desktops; self < study.desktops + count; self++) {
        event_t *events[] = {&self->change, &self->stop, &self->crash, &self->save, &self->sent};

        for (size_t i = 0; i < COUNT_OF(events); i++)
            event_clear(events[i]);
        caller_close(&self->caller);
    }
    pool_close();
}

/* Returns the share of the hours on offer that went into tasks that finished. */
static double term_run(uint32_t count, uint32_t weeks, bool checkpoints)
{
    uint32_t tasks = (uint32_t)(count * (weeks * WEEK / TASK_WORK + 1));
    Pb__JobOptions options = PB__JOB_OPTIONS__INIT;
    double offered = 0;

    study = (typeof(study)){checkpoints, mem_zeroed(count * sizeof *study.desktops),
                            .saves = mem_zeroed((tasks + 1) * sizeof *study.saves)};
    desktops_open(count);

    port_t *user = pool_add_user();

    pool_await_all();
    options.checkpoints = checkpoints;
    pool_submit(user, options, tasks, 0);
    pool_run_for(weeks * WEEK);
    desktops_close(count);
    for (int64_t time = 0; time < weeks * WEEK; time += HOUR)
        offered += is_open_at(time) ? (double)count * HOUR : 0;

    double share = (double)study.finished * TASK_WORK / offered;

    printf("| %s | %u | %u | %u | %.1f%% |\n", checkpoints ? "With --checkpoint" : "Without",
           study.evicted, study.crashes, study.finished, 100 * share);
    for (uint32_t task = 0; task <= tasks; task++)
        free(study.saves[task].at);
    free(study.saves);
    free(study.desktops);
    return share;
}

bool study_desktops(uint32_t count, uint32_t weeks)
{
    puts("| Tasks of three days | Evictions | Crashes | Finished | Of the hours on offer |\n"
         "|---|--:|--:|--:|--:|");
    term_run(count, weeks, false);
    return term_run(count, weeks, true) >= TARGET;
}
