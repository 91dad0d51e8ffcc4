/* A job that fits one message is one Submit. Any other is a Submit, staged or open, and then a
 * window of Appends. */
#include "client/lib/submit/feed.h"

#include "client/lib/connection/job.h"
#include "client/lib/connection/keepalive.h"
#include "client/lib/submit/append_batch.h"
#include "client/lib/submit/feed_times.h"
#include "client/lib/submit/spec.h"
#include "client/lib/submit/submit.h"

#include <stdlib.h>

/* Full Appends on their way, and those that were pushed, which may be many to a commit. */
#define WINDOW 8
#define PUSH_WINDOW 64

struct jm_feed {
    jm_t *jm;
    jm_job_t job;
    channel_t *channel;
    bool staged, finished;
    bool shared;           /* others add tasks too, so the manager numbers them */
    error_state_t refusal; /* after one the job has a gap, so the feed goes no further */
    uint32_t count, passed_over;
    size_t sent;
    arena_t arena;
    texts_t columns;
    Pb__Override override;                          /* for the tasks to come */
    VECTOR(uint32_t) parents;                       /* of the next task */
    append_batch_t append_batches[PUSH_WINDOW + 1]; /* a ring: those on their way, and then the one
                                                       being filled */
};

static void columns_keep(jm_feed_t *feed, char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        VECTOR_PUSH(feed->columns, arena_string(&feed->arena, names[i]));
}

static jm_feed_t *feed_new(jm_t *jm, const jm_spec_t *spec, unsigned flags)
{
    jm_feed_t *feed = mem_zeroed(sizeof *feed);
    shape_t shape = {
        .open = true, .staged = !(flags & JM_FEED_OPEN), .ephemeral = flags & JM_FEED_EPHEMERAL};

    feed->jm = jm;
    feed->staged = shape.staged;
    columns_keep(feed, spec->columns.at, spec->columns.count);
    if (submit_job(jm, spec, shape, &feed->job) && (feed->channel = channel_take(jm))) {
        if (shape.ephemeral)
            keepalive_add(jm, feed->job);
        return feed;
    }
    jm_feed_close(feed);
    return NULL;
}

static append_batch_t *feed_append_batch(jm_feed_t *feed)
{
    return &feed->append_batches[feed->sent % COUNT_OF(feed->append_batches)];
}

static bool feed_drain(jm_feed_t *feed, size_t left)
{
    while (!feed->refusal.fault.kind && channel_pending(feed->channel) > left) {
        size_t before = channel_pending(feed->channel);

        bool answered = channel_next(feed->channel, PB__MESSAGE__BODY_JOB, DEADLINE_PLAIN);

        if (channel_pending(feed->channel) == before)
            return false;
        if (!answered)
            feed->refusal = *error_state();
        append_batch_free(
            &feed->append_batches[(feed->sent - before) % COUNT_OF(feed->append_batches)]);
    }
    if (feed->refusal.fault.kind)
        *error_state() = feed->refusal;
    return !feed->refusal.fault.kind;
}

static bool feed_send(jm_feed_t *feed, size_t window, bool last)
{
    /* A sender's later sequence would hide an earlier one that was lost. */
    if (!feed_drain(feed, feed->shared ? 0 : window - 1))
        return false;

    append_batch_t *append_batch = feed_append_batch(feed);
    Pb__Append *append = append_batch_pack(append_batch);

    append->job = feed->job;
    if (feed->shared)
        append_batch_sign(append, feed->jm->task);
    else
        append->first = feed->count - (uint32_t)append->items->n_sizes + 1;
    if (!feed->shared && !feed->staged)
        feed_times_note(feed->jm, feed->job, append->first);
    append->seal = last && feed->staged;
    append->close = feed->finished = last;
    channel_send(feed->channel, &append_batch->call);
    feed->sent++;
    return true;
}

static bool feed_make_room(jm_feed_t *feed)
{
    if (feed->finished)
        return error_set(FAULT_INPUT, "the job takes no more tasks");
    if (feed->count == JOB_TASKS_LIMIT)
        return error_set(FAULT_INPUT, "a job can have at most %u tasks", JOB_TASKS_LIMIT);
    return !append_batch_full(feed_append_batch(feed)) || feed_send(feed, WINDOW, false);
}

static bool feed_wants_item(const jm_feed_t *feed)
{
    return feed->count >= feed->passed_over;
}

static void feed_count_item(jm_feed_t *feed)
{
    if (feed_wants_item(feed))
        append_batch_describe(feed_append_batch(feed), feed->count + 1, &feed->override,
                              feed->parents.at, feed->parents.count);
    feed->parents.count = 0;
    feed->count++;
}

static bool feed_add(jm_feed_t *feed, const jm_bytes_t *parts, size_t count)
{
    if (!feed_make_room(feed) ||
        (feed_wants_item(feed) && !submit_place_item(feed->jm, feed->job, NULL,
                                                     &feed_append_batch(feed)->page, parts, count)))
        return false;
    feed_count_item(feed);
    return true;
}

jm_status_t jm_feed_open(jm_t *jm, const jm_spec_t *spec, unsigned flags, jm_feed_t **feed)
{
    *feed = NULL;
    if (spec->function == (spec->columns.count > 0) || spec->trial.axes.count || spec->rows.rows)
        return error_status(error_set(FAULT_INPUT, "a feed needs a runner, or a command with "
                                                   "columns, and no array, grid or rows"));
    return error_status((*feed = feed_new(jm, spec, flags)));
}

static bool join_check(const jm_feed_t *feed, const Pb__JobInfo *info)
{
    const credential_t *task = feed->jm->task;
    uintmax_t id = info->id;

    if (!info->spec)
        return error_set(FAULT_MANAGER, "job %ju is not yours to add to", id);
    if (!info->spec->function && info->spec->n_columns == 0)
        return error_set(FAULT_INPUT,
                         "job %ju takes no items: submit it with ':::', --each-line or --table",
                         id);
    /* Whoever fills it counts on the tasks' numbers. */
    if (task && task->job == info->id && info->open)
        return error_set(FAULT_INPUT,
                         "job %ju is still being fed, so its own tasks cannot add to it", id);
    return true;
}

static bool feed_join(jm_feed_t *feed, call_t *call, jm_job_t job)
{
    jm_t *jm = feed->jm;

    if (!job && !jm->task)
        return error_set(FAULT_INPUT, "name a job: only a task has one of its own");

    const Pb__JobInfo *info = job_describe(jm, call, job ?: jm->task->job, false);

    if (info && !job && info->options && info->options->feeds)
        info = job_describe(jm, call, info->options->feeds, false);
    if (!info || !join_check(feed, info))
        return false;
    feed->job = info->id;
    feed->passed_over = feed->shared ? 0 : info->total;
    columns_keep(feed, info->spec->columns, info->spec->n_columns);
    return (feed->channel = channel_take(jm));
}

jm_status_t jm_feed_join(jm_t *jm, jm_job_t job, unsigned flags, jm_feed_t **feed)
{
    call_t call = {0};

    *feed = mem_zeroed(sizeof **feed);
    (*feed)->jm = jm;
    (*feed)->shared = !(flags & JM_FEED_RESUME);
    if (!feed_join(*feed, &call, job)) {
        jm_feed_close(*feed);
        *feed = NULL;
    }
    call_clear(&call);
    return error_status(*feed);
}

jm_job_t jm_feed_job(const jm_feed_t *feed)
{
    return feed->job;
}

uint32_t feed_passed_over(const jm_feed_t *feed)
{
    return feed->passed_over;
}

uint32_t jm_feed_count(const jm_feed_t *feed)
{
    return feed->count;
}

jm_status_t jm_feed_add(jm_feed_t *feed, const jm_bytes_t *items, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!feed_add(feed, &items[i], 1))
            return error_status(false);
    return JM_OK;
}

jm_status_t jm_feed_add_parts(jm_feed_t *feed, const jm_bytes_t *parts, size_t count)
{
    return error_status(feed_add(feed, parts, count));
}

const char *const *jm_feed_columns(const jm_feed_t *feed, size_t *count)
{
    *count = feed->columns.count;
    return (const char *const *)feed->columns.at;
}

jm_status_t jm_feed_add_row(jm_feed_t *feed, const char *const *values)
{
    if (feed->columns.count == 0)
        return error_status(
            error_set(FAULT_INPUT, "job %ju runs functions, not commands", (uintmax_t)feed->job));
    if (!spec_row_check(values, feed->columns.count) || !feed_make_room(feed))
        return error_status(false);
    if (feed_wants_item(feed))
        page_add_row(&feed_append_batch(feed)->page, values, feed->columns.count);
    feed_count_item(feed);
    return JM_OK;
}

static bool numbering_check(const jm_feed_t *feed)
{
    return !feed->shared || error_set(FAULT_INPUT, "tasks that go at the end of a job can have no "
                                                   "parents, timeout or retries of their own");
}

static bool parents_check(const jm_feed_t *feed, const uint32_t *tasks, size_t count)
{
    if (count > UPSTREAM_LIMIT)
        return error_set(FAULT_INPUT, "a task can wait for at most %u others", UPSTREAM_LIMIT);
    for (size_t i = 0; i < count; i++)
        if (tasks[i] == 0 || tasks[i] > feed->count)
            return error_set(FAULT_INPUT, "task %u cannot wait for task %u, which is not before it",
                             feed->count + 1, tasks[i]);
    return true;
}

jm_status_t jm_feed_after(jm_feed_t *feed, const uint32_t *tasks, size_t count)
{
    if (!numbering_check(feed) || !parents_check(feed, tasks, count))
        return error_status(false);
    feed->parents.count = 0;
    for (size_t i = 0; i < count; i++)
        VECTOR_PUSH(feed->parents, tasks[i]);
    return JM_OK;
}

jm_status_t jm_feed_override(jm_feed_t *feed, double timeout, int retries)
{
    if (!numbering_check(feed))
        return error_status(false);
    if (timeout == 0 || !(timeout * SECOND <= (double)DURATION_LIMIT))
        return error_status(error_set(FAULT_INPUT, "%g s cannot be a task's timeout", timeout));
    if (retries > (int)RETRIES_LIMIT)
        return error_status(
            error_set(FAULT_INPUT, "a task can have at most %u retries", RETRIES_LIMIT));
    pb__override__init(&feed->override);
    feed->override.timeout = timeout > 0 ? MAX((uint64_t)(timeout * SECOND), 1) : 0;
    feed->override.has_retries = retries >= 0;
    feed->override.retries = (uint32_t)MAX(retries, 0);
    return JM_OK;
}

bool jm_feed_push(jm_feed_t *feed)
{
    size_t pending = channel_pending(feed->channel);
    bool has_room = pending < (feed->shared ? 1 : PUSH_WINDOW) ||
                    (!feed->shared && channel_has_reply(feed->channel));

    if (feed_append_batch(feed)->page.sizes.count &&
        !(has_room && feed_send(feed, PUSH_WINDOW, false)))
        return false;
    return channel_has_sent_all(feed->channel);
}

bool jm_feed_poll(jm_feed_t *feed)
{
    bool has_left = jm_feed_push(feed);

    return !feed->refusal.fault.kind && (channel_poll(feed->channel) || !has_left);
}

jm_status_t jm_feed_flush(jm_feed_t *feed)
{
    return error_status(
        (feed_append_batch(feed)->page.sizes.count == 0 || feed_send(feed, PUSH_WINDOW, false)) &&
        feed_drain(feed, 0));
}

jm_status_t jm_feed_finish(jm_feed_t *feed)
{
    if (!(feed->finished || feed_send(feed, PUSH_WINDOW, true)) || !feed_drain(feed, 0))
        return error_status(false);
    feed->staged = false;
    return JM_OK;
}

void jm_abandon(jm_t *jm, jm_job_t job)
{
    error_state_t before = *error_state();
    call_t call = {0};
    Pb__Control *control = CALL_BEGIN(&call, CONTROL);

    keepalive_remove(jm, job);
    control->job = job;
    control->action = PB__CONTROL__ACTION__DESTROY;
    call_run(jm, &call, PB__MESSAGE__BODY_DONE, deadline_after(0));
    call_clear(&call);
    *error_state() = before;
}

void jm_feed_close(jm_feed_t *feed)
{
    if (!feed)
        return;
    channel_give_back(&feed->channel);
    if (feed->job && feed->staged)
        jm_abandon(feed->jm, feed->job);
    for (size_t i = 0; i < COUNT_OF(feed->append_batches); i++)
        append_batch_free(&feed->append_batches[i]);
    arena_clear(&feed->arena);
    free(feed->columns.at);
    free(feed->parents.at);
    free(feed);
}

static bool row_feed(void *feed, jm_bytes_t item)
{
    return feed_add(feed, &item, 1);
}

jm_status_t jm_submit(jm_t *jm, const jm_spec_t *spec, jm_job_t *job)
{
    *job = 0;
    if (submit_is_one_message(spec))
        return error_status(submit_job(jm, spec, (shape_t){.items = &spec->rows.last}, job));
    if (spec->rows.rows == 0)
        return error_status(
            error_set(FAULT_INPUT, "the list is empty, so the job would have no tasks"));

    jm_feed_t *feed = feed_new(jm, spec, 0);
    bool whole = feed && spool_each(&spec->rows, row_feed, feed) && jm_feed_finish(feed) == JM_OK;

    *job = whole ? feed->job : 0;
    jm_feed_close(feed);
    return error_status(whole);
}
