#include "jobmanager/core/schedule/read_ahead.h"
#include "jobmanager/core/schedule/queues/queue_scan.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/tasks/early/early.h"

/* More than the quickest tasks get through in two commits of a slow disk. */
#define JOBS_AHEAD 128

static void job_ask(core_t *core, job_t *job)
{
    recent_task_t *asked = recent_message_put(core, job, RECENT_SPEC, NULL);

    if (!asked)
        return;
    asked->sent_in = core->batch_serial;
    if (job->has_items) {
        outgoing_t *items = outbox_outgoing(core, (reply_to_t){0}, PB__MESSAGE__BODY_ITEMS);

        items->first = job->row.cursor;
        items->count = job->row.total + 1 - job->row.cursor;
        outbox_fill(core, items, job, FILL_ITEMS);
    }
    outbox_fill(core, outbox_outgoing(core, (reply_to_t){0}, PB__MESSAGE__BODY_JOB), job,
                FILL_SPEC);
}

void read_ahead_ask(core_t *core)
{
    if (!core->connected || !core_starts_tasks(core))
        return;

    queue_scan_t scan = queue_scan_start(core);
    job_t *job;

    for (int i = 0; i < JOBS_AHEAD && (job = queue_scan_next(core, &scan)); i++)
        if (job_may_be_read_ahead(job) && job->row.cursor <= job->row.total &&
            job->row.bytes <= INLINE_LIMIT && !recent_find(core, job, RECENT_SPEC))
            job_ask(core, job);
}

/* Those that have been handed out since they were asked for are left as they are. */
static void items_keep(core_t *core, job_t *job, uint32_t first, const Pb__Items *items)
{
    if (first == job->row.cursor) {
        recent_forget(core, job, (range_t){first, job->row.total});
        recent_add(core, job, first, items, NULL);
    }
}

void read_ahead_take(core_t *core, const outgoing_t *outgoing, uint64_t batch)
{
    job_t *job = job_find(core, outgoing->job);
    const recent_task_t *asked = job ? recent_find(core, job, RECENT_SPEC) : NULL;

    if (!asked || asked->sent_in != batch)
        return;

    uint32_t no_sizes[READ_AHEAD_TASKS] = {0};
    arena_t arena = {0};
    const Pb__Message *read = wire_decode(&arena, outgoing->encoded.at, outgoing->encoded.count);

    if (read->body_case == PB__MESSAGE__BODY_ITEMS) {
        items_keep(core, job, outgoing->first, read->items);
    } else {
        if (!job->has_items)
            items_keep(
                core, job, job->row.cursor,
                &(Pb__Items){.sizes = no_sizes, .n_sizes = job->row.total + 1 - job->row.cursor});
        recent_message_put(core, job, RECENT_SPEC, read->job->spec);
    }
    arena_clear(&arena);
}
