/* The manager keeps no cursor: each ReadResults names the tasks that are still lacking, so nothing
 * is repeated or missed whatever happens to the connection. */
#include "client/lib/results/reader.h"

#include "client/lib/connection/cluster.h"
#include "client/lib/connection/items.h"
#include "client/lib/connection/job.h"
#include "common/base/clock.h"
#include "common/base/limits.h"
#include "common/base/ranges.h"
#include "common/task/early_results.h"
#include "common/task/task_values.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STREAM_FLAGS_SHIFT 8
#define FETCH_PAUSE (100 * MILLISECOND)

struct jm_reader {
    channel_t *channel;
    jm_job_t job;
    uint32_t first, last;
    unsigned flags;
    ranges_t wanted;
    jm_progress_t progress;
    bool exhausted, checkpoints;
    bool starved; /* the latest page was empty */

    early_results_t early;
    call_t call;
    arena_t page_arena;
    const Pb__Results *page;
    ranges_t covered;
    outcomes_reader_t outcomes;
    outcome_t outcome;        /* the page's next; its task is 0 when there is none */
    uint32_t cursor, through; /* a snapshot's part of the page that is still to be given */
    size_t underway;

    VECTOR(jm_task_t) batch;
    size_t given; /* of the batch */

    jm_t *jm;
    jm_fetcher_t *fetcher;   /* with JM_FETCH, until the last task */
    size_t fetched;          /* of the batch */
    error_state_t unfetched; /* why the next task is not, until those before it have been given */
    bool kept;

    items_t items;
    task_values_t columns;
    arena_t columns_arena, values_arena;
};

jm_status_t jm_reader_open(jm_t *jm, jm_job_t job, uint32_t first, uint32_t last, unsigned flags,
                           jm_reader_t **reader)
{
    *reader = NULL;
    if (first == 0 || first > MIN(last, JOB_TASKS_LIMIT))
        return error_status(
            error_set(FAULT_INPUT, "there is no task %u: tasks count from 1", first));

    jm_reader_t *self = mem_zeroed(sizeof *self);

    *self = (jm_reader_t){.job = job, .first = first, .last = last, .flags = flags, .cursor = 1};
    self->jm = jm;
    if (flags & JM_FETCH) {
        char *here = getcwd(NULL, 0);

        self->fetcher = jm_fetcher_new(jm, job, here ?: ".");
        self->flags |= JM_WITH(JM_FILES);
        free(here);
    }
    ranges_add(&self->wanted, first, MIN(last, JOB_TASKS_LIMIT));
    if (((flags & JM_WITH_VALUES) && !items_open(&self->items, jm, job)) ||
        !(self->channel = channel_take(jm))) {
        jm_reader_close(self);
        return error_status(false);
    }
    if (flags & JM_WITH_VALUES)
        self->columns = task_values_get(&self->columns_arena, self->items.info->spec, 1, NULL, 0);
    *reader = self;
    return JM_OK;
}

static void fetcher_finish(jm_reader_t *self)
{
    if (self->fetcher && jm_fetcher_finish(self->fetcher, NULL) != JM_OK)
        cluster_notice(self->jm, "%s", jm_error());
    self->fetcher = NULL;
}

void jm_reader_close(jm_reader_t *reader)
{
    if (!reader)
        return;
    fetcher_finish(reader);
    channel_give_back(&reader->channel);
    call_clear(&reader->call);
    arena_clear(&reader->page_arena);
    items_close(&reader->items);
    arena_clear(&reader->columns_arena);
    arena_clear(&reader->values_arena);
    early_results_free(&reader->early);
    free(reader->wanted.at);
    free(reader->batch.at);
    free(reader);
}

static bool is_snapshot(const jm_reader_t *self)
{
    return self->flags & JM_SNAPSHOT;
}

jm_status_t jm_reader_only(jm_reader_t *reader, const uint32_t *tasks, size_t count)
{
    ranges_t only = {0};

    if (is_snapshot(reader) || reader->page || channel_pending(reader->channel))
        return error_status(
            error_set(FAULT_INPUT, "a snapshot, or a reader that has begun, cannot choose tasks"));
    for (size_t i = 0; i < count; i++)
        if (ranges_contain(&reader->wanted, tasks[i]))
            ranges_add(&only, tasks[i], tasks[i]);
    free(reader->wanted.at);
    reader->wanted = only;
    reader->exhausted = only.count == 0;
    return JM_OK;
}

static Pb__ReadResults *read_begin(call_t *call, jm_job_t job, unsigned flags)
{
    Pb__ReadResults *read = CALL_BEGIN(call, READ_RESULTS);

    read->job = job;
    read->in_order = !(flags & (JM_SNAPSHOT | JM_AS_COMPLETED));
    read->streams = flags >> STREAM_FLAGS_SHIFT;
    read->unsuccessful = flags & JM_UNSUCCESSFUL;
    read->lazy = flags & JM_LAZY;
    read->ran = flags & JM_RAN_ONLY;
    return read;
}

void reader_call_begin(call_t *call, jm_job_t job, uint32_t last, unsigned flags)
{
    Pb__ReadResults *read = read_begin(call, job, flags);
    Pb__Ranges wanted = ranges_view(&(ranges_t){.at = &(range_t){1, last}, .count = 1});

    read->wanted = wire_copy(&call->arena, &wanted);
    read->wait = WAIT_LIMIT;
}

static void page_ask(jm_reader_t *self, int64_t deadline)
{
    Pb__ReadResults *read = read_begin(&self->call, self->job, self->flags);
    Pb__Ranges wanted = ranges_view(&self->wanted);
    bool live = self->flags & JM_LIVE;

    read->wanted = arena_copy(&self->call.arena, &wanted, sizeof wanted);
    read->wait = is_snapshot(self) ? 0 : deadline_wait(deadline);
    read->underway = is_snapshot(self) ? live || !(self->flags & JM_ENDED_ONLY)
                                       : live && (self->starved || self->flags & JM_INTERLEAVED);
    if (self->flags & JM_EARLY && !is_snapshot(self))
        early_results_ask(&self->early, read, &self->call.arena);
    channel_send(self->channel, &self->call);
}

static void outcome_advance(jm_reader_t *self)
{
    if (!self->outcomes.from || !outcomes_next(&self->outcomes, &self->outcome))
        self->outcome.task = 0;
}

static bool page_accept(jm_reader_t *self, const Pb__Results *page)
{
    const Pb__JobInfo *job = page->job;

    if (!job)
        return error_set(FAULT_MANAGER, "the manager sent results without their job");
    self->progress = job_progress(job);
    self->checkpoints = job->options && job->options->checkpoints;

    bool grows = job->open && !job->ended && !is_snapshot(self);

    if (!grows && self->first > job->total && self->last != JM_ALL_TASKS)
        return error_set(FAULT_INPUT, "job %ju has no task %u: it has %u", (uintmax_t)self->job,
                         self->first, job->total);
    self->page = page;
    self->outcomes = (outcomes_reader_t){.from = page->outcomes};
    outcome_advance(self);
    ranges_from_wire(page->covered, &self->covered);
    self->starved = self->covered.count == 0;
    if (is_snapshot(self)) {
        self->cursor = self->wanted.at[0].first;
        self->through = MIN(MIN(page->through, self->last), job->total);
        self->underway = 0;
        if (self->through < self->cursor && self->cursor <= job->total)
            return error_set(FAULT_MANAGER, "the manager sent an empty list of tasks");
        ranges_remove(&self->wanted, 1, MAX(self->through, 1));
    }
    for (size_t i = 0; i < self->covered.count; i++)
        ranges_remove(&self->wanted, self->covered.at[i].first, self->covered.at[i].last);
    self->exhausted = self->wanted.count == 0 || (!grows && self->wanted.at[0].first > job->total);
    return true;
}

bool reader_take_call(jm_reader_t *self, call_t *call)
{
    const Pb__Results *page = job_results_check(call->reply->results);

    arena_adopt(&self->page_arena, &call->arena);
    return page && page_accept(self, page);
}

static bool page_fetch(jm_reader_t *self, int64_t deadline)
{
    self->page = NULL;
    arena_clear(&self->page_arena);
    if (channel_pending(self->channel) == 0)
        page_ask(self, deadline);
    if (is_snapshot(self) && deadline == DEADLINE_NEVER)
        deadline = DEADLINE_PLAIN;

    const Pb__Results *page =
        job_results_check(channel_next(self->channel, PB__MESSAGE__BODY_RESULTS, deadline));

    bool usable;

    if (!page)
        return false;
    arena_adopt(&self->page_arena, &self->call.arena);
    if (!early_results_take(&self->early, page, &usable, error_fault()) ||
        (usable && !page_accept(self, page)))
        return false;
    /* After a full page more are likely to be ready, so the manager reads them meanwhile. */
    if (usable && !self->exhausted && ranges_size(&self->covered) >= PAGE_TASKS &&
        !(self->flags & JM_EARLY))
        page_ask(self, 0);
    return true;
}

/* The first entry that does not end before `task`, searched from `*index` on. */
static const Pb__Underway *underway_reaching(const Pb__Results *page, size_t *index, uint32_t task)
{
    for (; *index < page->n_underway; ++*index)
        if ((uint64_t)page->underway[*index]->first + page->underway[*index]->count > task)
            return page->underway[*index];
    return NULL;
}

static jm_task_t task_unended(uint32_t number, const Pb__Underway *underway)
{
    jm_task_t task = {.task = number, .state = JM_TASK_WAITING, .worker = ""};

    if (!underway || underway->first > number)
        return task;
    if (underway->worker[0]) {
        task.state = JM_TASK_RUNNING;
        task.worker = underway->worker;
        task.started = (double)underway->started_at / SECOND;
    }
    task.raised_memory = underway->raised_memory;
    task.attempts = underway->attempt - (task.state == JM_TASK_WAITING && underway->attempt);
    return task;
}

/* Of a task that has not ended. */
static bool may_have_output(const jm_reader_t *self, const jm_task_t *task)
{
    return task->state == JM_TASK_RUNNING ||
           (task->attempts &&
            (self->flags & JM_EVERY_ATTEMPT || (self->flags & JM_RESUMED && self->checkpoints)));
}

static void batch_take_outcome(jm_reader_t *self)
{
    VECTOR_PUSH(self->batch, job_task_from_outcome(self->page, &self->outcome));
    outcome_advance(self);
}

/* Gives the task at the cursor, if it is wanted, and moves on. */
static void snapshot_step(jm_reader_t *self)
{
    uint32_t number = self->cursor++;

    if (self->outcome.task && self->outcome.task <= number) {
        batch_take_outcome(self);
        return;
    }

    const Pb__Underway *underway = underway_reaching(self->page, &self->underway, number);
    const range_t *ended = ranges_from(&self->covered, number);
    uint32_t next = self->outcome.task ? self->outcome.task : self->through + 1;
    jm_task_t task = task_unended(number, underway);

    if (self->flags & JM_ENDED_ONLY && !may_have_output(self, &task)) {
        self->cursor = MAX(self->cursor, underway ? MIN(next, underway->first) : next);
    } else if (ended && ended->first <= number) {
        self->cursor = MIN(next, ended->last + 1);
    } else {
        VECTOR_PUSH(self->batch, task);
    }
}

static void batch_fill(jm_reader_t *self)
{
    if (!self->page)
        return;
    while (is_snapshot(self) && self->cursor <= self->through && self->batch.count < PAGE_TASKS)
        snapshot_step(self);
    while (!is_snapshot(self) && self->outcome.task)
        batch_take_outcome(self);
}

static bool batch_add_values(jm_reader_t *self)
{
    arena_clear(&self->values_arena);
    for (jm_task_t *task = self->batch.at; task < self->batch.at + self->batch.count; task++) {
        jm_bytes_t item;

        if (!items_get(&self->items, task->task, self->batch.at[self->batch.count - 1].task, &item))
            return false;
        task->values = task_values_get(&self->values_arena, self->items.info->spec, task->task,
                                       item.data, item.size)
                           .values;
    }
    return true;
}

/* The job must then outlast its program, or the files would be lost. */
static void unfetched_note(jm_reader_t *self, const jm_task_t *task)
{
    uintmax_t job = self->job;

    fault_record(
        &self->unfetched.fault, FAULT_FAILED,
        "the files of task %u did not come home, so job %ju is kept for 'jm fetch %ju': %s",
        task->task, job, job, jm_error());
    self->unfetched.cause = "unfetched";
    self->kept = self->kept || jm_control(self->jm, self->job, JM_KEEP, NULL) == JM_OK;
}

/* Goes as far as the first task whose files cannot be had. */
static bool batch_fetch_files(jm_reader_t *self, int64_t deadline)
{
    while (self->fetched < self->batch.count && !self->unfetched.fault.kind) {
        const jm_task_t *task = &self->batch.at[self->fetched];
        jm_status_t status = jm_fetcher_add(self->fetcher, task);

        if (status == JM_INTERRUPTED)
            return false;
        if (status != JM_OK && strcmp(jm_error_cause(), "unreachable") == 0) {
            usleep(FETCH_PAUSE);
            if (clock_steady() >= deadline)
                return error_set(FAULT_TIMEOUT, "job %ju has given no result in time",
                                 (uintmax_t)self->job);
            if (!cluster_go_on(self->jm))
                return false;
        } else if (status != JM_OK) {
            unfetched_note(self, task);
        } else {
            self->fetched++;
        }
    }
    if (self->batch.count == 0)
        fetcher_finish(self);
    if (!self->unfetched.fault.kind || self->given < self->fetched)
        return true;
    *error_state() = self->unfetched;
    self->unfetched = (error_state_t){0};
    self->fetched++;
    return false;
}

bool reader_next(jm_reader_t *self, int64_t deadline, const jm_task_t **tasks, size_t *count)
{
    *tasks = NULL;
    *count = 0;
    if (self->given == self->batch.count) {
        self->batch.count = self->fetched = self->given = 0;
        batch_fill(self);
    }
    for (bool asked = false; self->batch.count == 0 && !self->exhausted; asked = true) {
        if (asked && !is_snapshot(self) && clock_steady() >= deadline)
            return error_set(FAULT_TIMEOUT, "job %ju has given no result in time",
                             (uintmax_t)self->job);
        if (!page_fetch(self, deadline))
            return false;
        batch_fill(self);
    }
    if (self->flags & JM_WITH_VALUES && self->batch.count && !batch_add_values(self))
        return false;
    if (self->fetcher && !batch_fetch_files(self, deadline))
        return false;
    *tasks = self->given ? &self->batch.at[self->given] : self->batch.at;
    *count = (self->fetcher ? self->fetched : self->batch.count) - self->given;
    self->given += *count;
    return true;
}

jm_status_t jm_reader_next(jm_reader_t *reader, double timeout, const jm_task_t **tasks,
                           size_t *count)
{
    return error_status(reader_next(reader, deadline_after(timeout), tasks, count));
}

bool reader_unended(jm_reader_t *self, const jm_task_t **tasks, size_t *count)
{
    if (!self->page)
        return false;
    self->batch.count = 0;
    for (size_t i = 0; i < self->page->n_underway; i++) {
        const Pb__Underway *underway = self->page->underway[i];

        for (uint32_t n = 0; n < underway->count && self->batch.count < PAGE_TASKS; n++) {
            jm_task_t task = task_unended(underway->first + n, underway);

            if (!may_have_output(self, &task))
                break;
            VECTOR_PUSH(self->batch, task);
        }
    }
    *tasks = self->batch.at;
    *count = self->given = self->fetched = self->batch.count;
    return true;
}

void reader_add_flags(jm_reader_t *self, unsigned flags)
{
    self->flags |= flags;
}

bool reader_job_checkpoints(const jm_reader_t *self)
{
    return self->checkpoints;
}

const char *reader_waits_for(const jm_reader_t *self, uint32_t task)
{
    size_t index = 0;
    const Pb__Underway *underway = underway_reaching(self->page, &index, task);

    return underway && underway->first <= task ? underway->waits_for : "";
}

const jm_progress_t *jm_reader_progress(const jm_reader_t *reader)
{
    return &reader->progress;
}

const char *const *jm_reader_columns(const jm_reader_t *reader, size_t *count)
{
    *count = reader->columns.count;
    return reader->columns.names;
}
