/* A job that fits one message is one Submit. Any other is a Submit, staged or open, and then a
 * window of Appends. */
#include "client/lib/submit/feed.h"

#include "client/lib/connection/bulk.h"
#include "client/lib/connection/call_window.h"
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
    call_window_t window;
    bool staged, finished;
    bool shared;           /* others add tasks too, so the manager numbers them */
    error_state_t refusal; /* after one the job has a gap, so the feed goes no further */
    uint32_t count, passed_over;
    arena_t arena;
    texts_t columns;
    Pb__Override override;    /* for the tasks to come */
    VECTOR(uint32_t) parents; /* of the next task */
    append_batch_t batch;
    uploads_t *uploads; /* NULL until it has a blob */
    bool has_new_blob;  /* since the last batch */
    bool packed;        /* the window's next call is filled in, and waits for blobs... */
    uint64_t awaited;   /* ...which are so many of the first */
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
    if (submit_job(jm, spec, shape, &feed->job) && call_window_open(&feed->window, jm)) {
        if (shape.ephemeral)
            keepalive_add(jm, feed->job);
        return feed;
    }
    jm_feed_close(feed);
    return NULL;
}

static bool feed_drain(jm_feed_t *feed, size_t left)
{
    while (!feed->refusal.fault.kind && call_window_pending(&feed->window) > left) {
        size_t before = feed->window.taken;
        bool answered = call_window_take(&feed->window, PB__MESSAGE__BODY_JOB);

        if (feed->window.taken == before)
            return false;
        if (!answered)
            feed->refusal = *error_state();
    }
    if (feed->refusal.fault.kind)
        *error_state() = feed->refusal;
    return !feed->refusal.fault.kind;
}

static void packed_release(jm_feed_t *feed)
{
    if (feed->packed && uploads_stored(feed->uploads) >= feed->awaited) {
        call_window_send(&feed->window);
        feed->packed = false;
    }
}

static bool feed_pack(jm_feed_t *feed, size_t window, bool last)
{
    /* A sender's later sequence would hide an earlier one that was lost. */
    if (!feed_drain(feed, feed->shared ? 0 : window - 1))
        return false;

    Pb__Append *append = append_batch_pack(&feed->batch, call_window_next(&feed->window));

    append->job = feed->job;
    if (feed->shared)
        append_batch_sign(append, feed->jm->task);
    else
        append->first = feed->count - (uint32_t)append->items->n_sizes + 1;
    if (!feed->shared && !feed->staged)
        feed_times_note(feed->jm, feed->job, append->first);
    append->seal = last && feed->staged;
    append->close = feed->finished = last;
    feed->packed = true;
    feed->has_new_blob = false;
    feed->awaited = uploads_added(feed->uploads);
    packed_release(feed);
    return true;
}

/* All that was added. */
static bool feed_send(jm_feed_t *feed, size_t window, bool last)
{
    if (feed->uploads && !uploads_finish(feed->uploads)) {
        if (uploads_have_failed(feed->uploads))
            feed->refusal = *error_state();
        return false;
    }
    packed_release(feed);
    return (feed->batch.page.sizes.count == 0 && !last) || feed_pack(feed, window, last);
}

/* Tasks start while later ones' blobs travel. A shared feed's batches must not depend on timing,
 * since a later attempt's are compared with them. */
static bool feed_advance(jm_feed_t *feed)
{
    packed_release(feed);
    if (append_batch_full(&feed->batch))
        return feed_send(feed, WINDOW, false);
    return feed->packed || feed->shared || feed->batch.page.sizes.count == 0 ||
           !feed->has_new_blob || feed_pack(feed, PUSH_WINDOW, false);
}

static bool feed_make_room(jm_feed_t *feed)
{
    if (feed->finished)
        return error_set(FAULT_INPUT, "the job takes no more tasks");
    if (feed->count == JOB_TASKS_LIMIT)
        return error_set(FAULT_INPUT, "a job can have at most %u tasks", JOB_TASKS_LIMIT);
    return feed_advance(feed);
}

static bool feed_wants_item(const jm_feed_t *feed)
{
    return feed->count >= feed->passed_over;
}

static void feed_count_item(jm_feed_t *feed)
{
    if (feed_wants_item(feed))
        append_batch_describe(&feed->batch, feed->count + 1, &feed->override, feed->parents.at,
                              feed->parents.count);
    feed->parents.count = 0;
    feed->count++;
}

static bool blob_add(jm_feed_t *feed, const digest_t *digest, const jm_bytes_t *parts, size_t count)
{
    Pb__FileRef file = bulk_job_blob_ref(feed->job, digest);

    feed->uploads = feed->uploads ?: uploads_new(feed->jm, NULL);
    feed->has_new_blob = true;
    return bulk_add_parts(feed->jm, feed->uploads, &file, parts, count);
}

static bool item_place(jm_feed_t *feed, const jm_bytes_t *parts, size_t count)
{
    if (bulk_size(parts, count) <= ITEM_LIMIT) {
        page_add(&feed->batch.page, parts, count);
        return true;
    }

    digest_t digest = bulk_digest(parts, count);

    if (!blob_add(feed, &digest, parts, count))
        return false;
    page_add_blob(&feed->batch.page, &digest);
    return true;
}

static bool feed_add(jm_feed_t *feed, const jm_bytes_t *parts, size_t count)
{
    if (!feed_make_room(feed) || (feed_wants_item(feed) && !item_place(feed, parts, count)))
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
    return call_window_open(&feed->window, jm);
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

jm_status_t jm_feed_add_blob(jm_feed_t *feed, const jm_blob_t *blob, const jm_bytes_t *parts,
                             size_t count)
{
    return error_status(feed_make_room(feed) &&
                        blob_add(feed, (const digest_t *)blob, parts, count));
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
        page_add_row(&feed->batch.page, values, feed->columns.count);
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
    channel_t *channel = feed->window.channel;
    bool has_room = channel_pending(channel) < (feed->shared ? 1 : PUSH_WINDOW) ||
                    (!feed->shared && channel_has_reply(channel));

    return (has_room || feed->batch.page.sizes.count == 0) && feed_send(feed, PUSH_WINDOW, false) &&
           channel_has_sent_all(channel);
}

bool jm_feed_poll(jm_feed_t *feed)
{
    bool has_left = jm_feed_push(feed);

    return !feed->refusal.fault.kind && (channel_poll(feed->window.channel) || !has_left);
}

jm_status_t jm_feed_flush(jm_feed_t *feed)
{
    return error_status(feed_send(feed, PUSH_WINDOW, false) && feed_drain(feed, 0));
}

jm_status_t jm_feed_finish(jm_feed_t *feed)
{
    if (!feed_send(feed, PUSH_WINDOW, !feed->finished) || !feed_drain(feed, 0))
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
    uploads_destroy(&feed->uploads);
    call_window_close(&feed->window);
    if (feed->job && feed->staged)
        jm_abandon(feed->jm, feed->job);
    append_batch_free(&feed->batch);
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
