/* Submit makes a job, once for each key. Append adds tasks to an open or staged one; `first` says
 * where they go, so that a repeat adds nothing. Both answer with the job. */
#include "jobmanager/core/requests/jobs/submit.h"
#include "jobmanager/core/requests/access.h"
#include "jobmanager/core/requests/jobs/clients.h"
#include "jobmanager/core/requests/jobs/job_info.h"
#include "jobmanager/core/requests/jobs/lifecycle.h"
#include "jobmanager/core/requests/jobs/submit_checks.h"
#include "jobmanager/core/requests/request.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/state/task_sizes.h"
#include "jobmanager/core/state/user_disk.h"
#include "jobmanager/core/tasks/attempts/run_times.h"
#include "jobmanager/core/tasks/credentials.h"
#include "jobmanager/core/tasks/dependencies.h"
#include "jobmanager/core/tasks/early/early.h"
#include "jobmanager/core/tasks/held/held_copies.h"
#include "jobmanager/core/tasks/mailbox.h"
#include "jobmanager/core/tasks/quotas.h"

#include <string.h>

#define JOBS_LIMIT 10000000U

/* Jobs can be moved to the front this many times. */
#define FIRST_RANK (1ULL << 40)

static void items_add(core_t *core, job_row_t *row, const Pb__Items *items)
{
    if (!items || items->n_sizes == 0)
        return;
    core_record(core, (record_t){.kind = RECORD_ITEMS, .items = {row->id, row->total + 1, items}});
    row->total += (uint32_t)items->n_sizes;
    row->bytes += items->data.len + items->n_sizes;
    for (size_t i = 0; i < items->n_sizes; i++)
        row->widest_item = MAX(row->widest_item, items->sizes[i]);
}

static void item_sizes_note(job_t *job, uint32_t first, const Pb__Items *items)
{
    for (uint32_t i = 0; items && i < items->n_sizes; i++)
        task_sizes_note_items(job, (range_t){first + i, first + i}, items->sizes[i]);
}

static void overrides_add(core_t *core, job_t *job, Pb__Override *const *overrides, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const Pb__Override *own = overrides[i];
        override_row_t row = {job->row.id,  own->first,       own->first + own->count - 1,
                              own->timeout, own->has_retries, own->retries};

        extra_record(core, job, (record_t){.kind = RECORD_OVERRIDE, .override = row});
    }
}

static bool replaced_check(core_t *core, const request_t *request)
{
    uint64_t id = request->message->submit->replaces;
    const job_t *job = id ? job_for(core, request, id, ACCESS_OWN) : NULL;
    bool empty = job && job->row.total == 0 && job->user == request->user &&
                 job->row.last_note == 0 && job->extras->dependants.count == 0;

    if (job && !empty)
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__INVALID,
                      "job %lu is in use already, and cannot be replaced", id);
    return !id || empty;
}

static bool lender_check(core_t *core, const request_t *request)
{
    uint64_t id = request->message->submit->options->files_of;
    const job_t *job = id ? job_for(core, request, id, ACCESS_OWN) : NULL;

    if (job && job->user != request->user)
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__FORBIDDEN,
                      "only %s can run a task of job %lu on a worker", job->user->row.name, id);
    return !id || (job && job->user == request->user);
}

static bool mail_check(core_t *core, const request_t *request)
{
    bool possible = !request->message->submit->options->mail || core->settings.hears_events;

    if (!possible)
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__INVALID,
                      "%s sends no mail, since its admin has not set on_event: leave out --mail",
                      core->settings.name);
    return possible;
}

static bool quota_check(core_t *core, const request_t *request, const user_t *user)
{
    bool full = user_disk_is_full(core, user);

    if (full)
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__DISK_FULL, "%s",
                      quota_text(core, user));
    return !full;
}

static job_t *job_make(core_t *core, const request_t *request, const job_key_t *key, uint32_t count)
{
    const Pb__Submit *submit = request->message->submit;
    const job_t *youngest = RB_MAX(job_ranks, &core->queue);
    job_terms_t terms = {*key, request->user->row.id, core->now.wall, submit_takes_items(submit),
                         *submit->options};
    job_row_t row = {
        .id = submit->replaces ?: core->cluster.last_job + 1,
        .rank = youngest ? youngest->row.rank + 1 : FIRST_RANK,
        .total = count,
        .cursor = 1,
        .owner = terms.owner,
        .held = submit->hold,
        .open = submit->open,
        .staged = submit->staged,
        .bytes = pb__job_spec__get_packed_size(submit->spec) + 2 * (size_t)ROW_BYTES,
    };

    if (submit->replaces)
        job_destroy(core, job_find(core, row.id));
    task_key_ensure(core, request->user);
    items_add(core, &row, submit->items);
    core_record(core,
                (record_t){.kind = RECORD_JOB_NEW,
                           .new_job = {row, arena_copy(outbox_arena(core), &terms, sizeof terms),
                                       submit->spec}});

    job_t *job = job_find(core, row.id);

    job->lacks_files = true;
    run_times_begin(core, job);
    item_sizes_note(job, 1, submit->items);
    overrides_add(core, job, submit->overrides, submit->n_overrides);
    dependencies_on_tasks(core, job, 1, submit->parents);
    copies_review_soon(core);
    return job;
}

/* One that is not there keeps its number, which no job has. */
static void steps_resolve(core_t *core, const request_t *request, job_key_t key, uint64_t *ids,
                          size_t count)
{
    for (size_t i = 0; i < count; i++) {
        wire_key_set_step(key.bytes, (uint32_t)ids[i]);

        const job_t *step =
            ids[i] >= STEP_JOB ? job_keyed(core, request->user->row.id, &key) : NULL;

        ids[i] = step ? step->row.id : ids[i];
    }
}

static void submitted_reply(core_t *core, const request_t *request, job_t *job)
{
    client_on_request(core, job, request);
    job_info_reply(core, reply_to(request), job);
}

void on_submit(core_t *core, const request_t *request)
{
    const Pb__Submit *submit = request->message->submit;
    fault_t fault;
    job_key_t key;
    uint32_t count;

    if (submit->key.len != JOB_KEY_SIZE || !submit->spec || !submit->options) {
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__INVALID,
                      "the job lacks its key, command or options");
        return;
    }
    memcpy(&key, submit->key.data, JOB_KEY_SIZE);

    job_t *job = job_keyed(core, request->user->row.id, &key);
    Pb__JobOptions *options = submit->options;

    steps_resolve(core, request, key, options->after, options->n_after);
    steps_resolve(core, request, key, options->after_each, options->n_after_each);
    steps_resolve(core, request, key, options->after_end, options->n_after_end);
    if (job) {
        submitted_reply(core, request, job);
    } else if (!name_check(core, request, "a job's name", submit->options->name)) {
        return;
    } else if (!submit_check(submit, &count, &fault)) {
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__INVALID, "%s", fault.text);
    } else if (core->job_count >= JOBS_LIMIT || core->cluster.last_job >= INT32_MAX) {
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__FAILED,
                      "the manager holds its limit of jobs: remove old ones with 'jm destroy'");
    } else if (priority_check(core, request, submit->options->priority) &&
               replaced_check(core, request) && lender_check(core, request) &&
               dependencies_check(core, request, submit->options,
                                  submit->items ? (uint32_t)submit->items->n_sizes : count) &&
               mail_check(core, request) && room_check(core, request) &&
               quota_check(core, request, request->user)) {
        submitted_reply(core, request, job_make(core, request, &key, count));
    }
}

/* A feeding task that runs again may cut its pieces into other batches than before. */
static void append_drop_known(Pb__Append *append, uint32_t total)
{
    Pb__Items *items = append->items;
    size_t known = MIN(total + 1 - append->first, items->n_sizes);
    size_t blobs = 0;

    for (size_t i = 0; i < known; i++) {
        items->data.data += items->sizes[i];
        items->data.len -= items->sizes[i];
    }
    for (size_t i = 0; i < items->n_in_blob; i++)
        if (items->in_blob[i] >= known)
            items->in_blob[blobs++] = items->in_blob[i] - (uint32_t)known;
    items->n_in_blob = blobs;
    items->sizes += known;
    items->n_sizes -= known;
}

static bool append_items(core_t *core, const request_t *request, job_t *job)
{
    Pb__Append *append = request->message->append;
    job_row_t row = job->row;
    fault_t fault;

    if (append->first && append->first <= row.total && wire_items_valid(append->items))
        append_drop_known(append, row.total);
    if (append->items->n_sizes == 0 ||
        (!append->first && mark_has_reached(job, append->sender, append->sequence)))
        return true;
    if (!append_check(request, job, &fault)) {
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__INVALID, "%s", fault.text);
        return false;
    }
    if (!room_check(core, request) || !quota_check(core, request, job->user))
        return false;
    if (!append->first)
        mark_is_new(core, job, append->sender, append->sequence);

    uint32_t first = row.total + 1;

    items_add(core, &row, append->items);
    job_record(core, job, row);
    item_sizes_note(job, first, append->items);
    if (append->first && !job->row.staged && job_may_go_early(job))
        recent_add(core, job, first, append->items, append->parents);
    overrides_add(core, job, append->overrides, append->n_overrides);
    dependencies_on_tasks(core, job, first, append->parents);
    if (append->parents)
        copies_review_soon(core);
    return true;
}

void on_append(core_t *core, const request_t *request)
{
    const Pb__Append *append = request->message->append;
    job_t *job = job_for(core, request, append->job, ACCESS_FEED);

    if (!job)
        return;

    /* One before it in the pipeline was lost or turned away. */
    if (append->first > job->row.total + 1) {
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__BUSY,
                      "job %lu has %u tasks, so task %u cannot come next", job->row.id,
                      job->row.total, append->first);
        return;
    }
    if (append->items && !append_items(core, request, job))
        return;

    job_row_t row = job->row;

    /* A fed job closes when its feeder succeeds, which a feeding task cannot yet know. */
    row.staged &= !append->seal;
    row.open &= !append->close || request->task_job;
    job_record(core, job, row);
    job_info_reply(core, reply_to(request), job);
}
