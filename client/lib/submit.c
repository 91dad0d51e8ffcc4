/* A job that fits one message is one Submit. Any other is a Submit, staged or open, and then a
 * window of Appends. */
#include "client/lib/bulk.h"
#include "client/lib/ship.h"
#include "common/clock.h"

#include <stdlib.h>
#include <string.h>

#define WINDOW 8

struct jm_feed {
    jm_t *jm;
    jm_job_t job;
    uint8_t key[JOB_KEY_SIZE];
    channel_t *channel;
    bool staged, finished;
    error_state_t refusal; /* after one the job has a gap, so the feed goes no further */
    uint32_t count;
    size_t sent;
    Pb__Override override;          /* for the tasks to come */
    VECTOR(Pb__Override) overrides; /* of the page being filled */
    struct {
        call_t call;
        page_t page;
        Pb__Items items;
    } appends[WINDOW + 1]; /* a ring: those on their way, and then the one being filled */
};

/* An item past ITEM_LIMIT goes ahead as a blob, and the page gets its digest. */
static bool item_place(jm_t *jm, const uint8_t *key, page_t *page, const jm_bytes_t *parts,
                       size_t count)
{
    size_t size = 0;
    digest_t digest;

    for (size_t i = 0; i < count; i++)
        size += parts[i].size;
    if (size <= ITEM_LIMIT) {
        page_add(page, parts, count);
        return true;
    }
    if (!bulk_put_blob(jm, key, parts, count, &digest))
        return false;
    VECTOR_PUSH(page->in_blob, (uint32_t)page->sizes.count);
    page_add(page, &(jm_bytes_t){digest.bytes, DIGEST_SIZE}, 1);
    return true;
}

static bool job_data_place(jm_t *jm, const jm_spec_t *spec, draft_t *draft)
{
    page_t page = {0};
    bool placed = item_place(jm, draft->key, &page,
                             &(jm_bytes_t){spec->job_data.at, spec->job_data.count}, 1);
    Pb__Items items = page_view(&page);

    draft->spec.job_data = wire_copy(&draft->arena, &items);
    page_free(&page);
    return placed;
}

static bool draft_prepare(jm_t *jm, const jm_spec_t *spec, draft_t *draft)
{
    if (!spec_draft(spec, jm, draft) || !ship_prepare(jm, spec, draft) ||
        (spec->has_job_data && !job_data_place(jm, spec, draft)))
        return false;
    draft_seal(draft);
    if (pb__job_spec__get_packed_size(&draft->spec) > SPEC_LIMIT)
        return error_set(FAULT_INPUT,
                         "a job's command, variables and grids can have at most %lu MiB: put long "
                         "lists in a file, with --each-line or --table",
                         SPEC_LIMIT / MIB);
    return cluster_wake(jm);
}

typedef struct {
    const page_t *items; /* may be NULL */
    bool open, staged, ephemeral;
} shape_t;

static bool job_create(jm_t *jm, const jm_spec_t *spec, shape_t shape, jm_job_t *job, uint8_t *key)
{
    call_t call = {0};
    Pb__Submit *submit = CALL_BEGIN(&call, SUBMIT);
    Pb__Items items = shape.items ? page_view(shape.items) : (Pb__Items)PB__ITEMS__INIT;
    const Pb__JobInfo *info = NULL;
    draft_t draft;

    draft_init(&draft);
    if (draft_prepare(jm, spec, &draft)) {
        draft.options.ephemeral = shape.ephemeral;
        submit->key = (ProtobufCBinaryData){JOB_KEY_SIZE, draft.key};
        submit->spec = &draft.spec;
        submit->options = &draft.options;
        submit->items = items.n_sizes ? &items : NULL;
        submit->hold = draft.hold;
        submit->replaces = spec->replaces;
        submit->open = shape.open;
        submit->staged = shape.staged;
        info = CALL_RUN(jm, &call, JOB);
    }
    *job = info ? info->id : 0;
    memcpy(key, draft.key, JOB_KEY_SIZE);
    call_clear(&call);
    draft_free(&draft);
    return *job;
}

static jm_feed_t *feed_new(jm_t *jm, const jm_spec_t *spec, unsigned flags)
{
    jm_feed_t *feed = mem_zeroed(sizeof *feed);
    shape_t shape = {
        .open = true, .staged = !(flags & JM_FEED_OPEN), .ephemeral = flags & JM_FEED_EPHEMERAL};

    feed->jm = jm;
    feed->staged = shape.staged;
    if (job_create(jm, spec, shape, &feed->job, feed->key) && (feed->channel = channel_take(jm)))
        return feed;
    jm_feed_close(feed);
    return NULL;
}

static page_t *feed_page(jm_feed_t *feed)
{
    return &feed->appends[feed->sent % COUNT_OF(feed->appends)].page;
}

static bool feed_drain(jm_feed_t *feed, size_t left)
{
    while (!feed->refusal.fault.kind && channel_pending(feed->channel) > left) {
        size_t before = channel_pending(feed->channel);

        if (channel_next(feed->channel, PB__MESSAGE__BODY_JOB, DEADLINE_PLAIN))
            continue;
        if (channel_pending(feed->channel) == before)
            return false;
        feed->refusal = *error_state();
    }
    if (feed->refusal.fault.kind)
        *error_state() = feed->refusal;
    return !feed->refusal.fault.kind;
}

static void overrides_note(jm_feed_t *feed)
{
    const Pb__Override *next = &feed->override;
    Pb__Override *last =
        feed->overrides.count ? &feed->overrides.at[feed->overrides.count - 1] : NULL;

    if (!next->timeout && !next->has_retries)
        return;
    if (!last || last->first + last->count != feed->count || last->timeout != next->timeout ||
        last->has_retries != next->has_retries || last->retries != next->retries) {
        VECTOR_PUSH(feed->overrides, *next);
        last = &feed->overrides.at[feed->overrides.count - 1];
        last->first = feed->count;
    }
    last->count++;
}

static void overrides_move(jm_feed_t *feed, Pb__Append *append, arena_t *arena)
{
    append->n_overrides = feed->overrides.count;
    append->overrides = arena_alloc(arena, append->n_overrides * sizeof *append->overrides);
    for (size_t i = 0; i < append->n_overrides; i++)
        append->overrides[i] = arena_copy(arena, &feed->overrides.at[i], sizeof(Pb__Override));
    feed->overrides.count = 0;
}

static bool feed_send(jm_feed_t *feed, bool last)
{
    if (!feed_drain(feed, WINDOW - 1))
        return false;

    size_t slot = feed->sent++ % COUNT_OF(feed->appends);
    Pb__Append *append = CALL_BEGIN(&feed->appends[slot].call, APPEND);

    feed->appends[slot].items = page_view(&feed->appends[slot].page);
    append->job = feed->job;
    append->items = &feed->appends[slot].items;
    append->first = feed->count - (uint32_t)append->items->n_sizes + 1;
    overrides_move(feed, append, &feed->appends[slot].call.arena);
    append->seal = last && feed->staged;
    append->close = feed->finished = last;
    channel_send(feed->channel, &feed->appends[slot].call);
    page_reset(feed_page(feed));
    return true;
}

static bool feed_add(jm_feed_t *feed, const jm_bytes_t *parts, size_t count)
{
    if (feed->finished)
        return error_set(FAULT_INPUT, "the job takes no more tasks");
    if (feed->count == JOB_TASKS_LIMIT)
        return error_set(FAULT_INPUT, "a job can have at most %u tasks", JOB_TASKS_LIMIT);
    if ((page_full(feed_page(feed)) && !feed_send(feed, false)) ||
        !item_place(feed->jm, feed->key, feed_page(feed), parts, count))
        return false;
    feed->count++;
    overrides_note(feed);
    return true;
}

jm_status_t jm_feed_open(jm_t *jm, const jm_spec_t *spec, unsigned flags, jm_feed_t **feed)
{
    *feed = NULL;
    if (!spec->function || spec->trial.axes.count || spec->columns.count)
        return error_status(error_set(
            FAULT_INPUT, "items need a function job, with a runner and no array, grid or rows"));
    return error_status((*feed = feed_new(jm, spec, flags)));
}

jm_job_t jm_feed_job(const jm_feed_t *feed)
{
    return feed->job;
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

jm_status_t jm_feed_override(jm_feed_t *feed, double timeout, int retries)
{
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

jm_status_t jm_feed_flush(jm_feed_t *feed)
{
    return error_status((feed_page(feed)->sizes.count == 0 || feed_send(feed, false)) &&
                        feed_drain(feed, 0));
}

jm_status_t jm_feed_finish(jm_feed_t *feed)
{
    if (!(feed->finished || feed_send(feed, true)) || !feed_drain(feed, 0))
        return error_status(false);
    feed->staged = false;
    return JM_OK;
}

/* One brief try: the manager removes an abandoned job by itself, only later. */
static void job_abandon(jm_feed_t *feed)
{
    error_state_t before = *error_state();
    call_t call = {0};
    Pb__Control *control = CALL_BEGIN(&call, CONTROL);

    control->job = feed->job;
    control->action = PB__CONTROL__ACTION__DESTROY;
    call_run(feed->jm, &call, PB__MESSAGE__BODY_DONE, deadline_after(0));
    call_clear(&call);
    *error_state() = before;
}

void jm_feed_close(jm_feed_t *feed)
{
    if (!feed)
        return;
    channel_give_back(&feed->channel);
    if (feed->job && feed->staged)
        job_abandon(feed);
    for (size_t i = 0; i < COUNT_OF(feed->appends); i++) {
        call_clear(&feed->appends[i].call);
        page_free(&feed->appends[i].page);
    }
    free(feed->overrides.at);
    free(feed);
}

static bool row_feed(void *feed, jm_bytes_t item)
{
    return feed_add(feed, &item, 1);
}

jm_status_t jm_submit(jm_t *jm, const jm_spec_t *spec, jm_job_t *job)
{
    uint8_t key[JOB_KEY_SIZE];

    if (spec->rows.ends.count == 0)
        return error_status(job_create(jm, spec, (shape_t){.items = &spec->rows.last}, job, key));

    jm_feed_t *feed = feed_new(jm, spec, 0);
    bool whole = feed && spool_each(&spec->rows, row_feed, feed) && jm_feed_finish(feed) == JM_OK;

    *job = whole ? feed->job : 0;
    jm_feed_close(feed);
    return error_status(whole);
}
