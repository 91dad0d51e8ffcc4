/* Submit makes a job, once for each key. Append adds tasks to an open or staged one; `first` says
 * where they go, so that a repeat adds nothing. Both answer with the job. */
#include "common/task_values.h"
#include "jobmanager/core/operations.h"

#include <string.h>

#define JOBS_LIMIT 10000000U

/* Jobs can be moved to the front this many times. */
#define FIRST_RANK (1ULL << 40)

static bool options_check(const Pb__JobOptions *options, fault_t *fault)
{
    if (options->name[strspn(options->name, "0123456789")] == '\0')
        return fault_set(fault, FAULT_INPUT, "a job's name cannot be a number like '%s'",
                         options->name);
    if (options->retries > RETRIES_LIMIT)
        return fault_set(fault, FAULT_INPUT, "a task can have at most %u retries", RETRIES_LIMIT);
    if (options->job_timeout > DURATION_LIMIT || strlen(options->on) > NAME_LIMIT)
        return fault_set(fault, FAULT_INPUT, "the job's time limit or worker name is too long");
    return true;
}

static bool items_check(const Pb__Items *items, uint32_t total, fault_t *fault)
{
    if (items && !wire_items_valid(items))
        return fault_set(fault, FAULT_INPUT, "the items are malformed, or one is over %lu bytes",
                         ITEM_LIMIT);
    if (items && items->n_sizes > JOB_TASKS_LIMIT - total)
        return fault_set(fault, FAULT_INPUT, "a job can have at most %u tasks", JOB_TASKS_LIMIT);
    return true;
}

static bool spec_check(const Pb__JobSpec *spec, fault_t *fault)
{
    if (spec->n_argv == 0)
        return fault_set(fault, FAULT_INPUT, "the job has no command");
    if (pb__job_spec__get_packed_size(spec) > SPEC_LIMIT)
        return fault_set(fault, FAULT_INPUT, "the job's command and options are over %lu MiB",
                         SPEC_LIMIT / MIB);
    if (spec->timeout > DURATION_LIMIT || spec->grace > DURATION_LIMIT)
        return fault_set(fault, FAULT_INPUT, "the tasks' time limit is too long");
    return items_check(spec->job_data, 0, fault);
}

static bool submit_takes_items(const Pb__Submit *submit)
{
    return submit->items || submit->open || (submit->staged && submit->spec->n_axes == 0);
}

static bool submit_check(const Pb__Submit *submit, uint32_t *count, fault_t *fault)
{
    if (submit->spec->n_axes && submit_takes_items(submit))
        return fault_set(fault, FAULT_INPUT, "a job with ranges cannot also take items");
    *count = 0;
    return options_check(submit->options, fault) && spec_check(submit->spec, fault) &&
           items_check(submit->items, 0, fault) &&
           (submit_takes_items(submit) || task_values_count(submit->spec, count, fault));
}

static bool room_check(core_t *core, const request_t *request)
{
    if (core->disk != DISK_FINE)
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__DISK_FULL, "%s",
                      refusal_disk_full(core, request->message)->refusal->text);
    return core->disk == DISK_FINE;
}

static void items_add(core_t *core, job_row_t *row, const Pb__Items *items)
{
    if (!items || items->n_sizes == 0)
        return;
    core_record(core, (record_t){.kind = RECORD_ITEMS, .items = {row->id, row->total + 1, items}});
    row->total += (uint32_t)items->n_sizes;
    for (size_t i = 0; i < items->n_sizes; i++)
        row->widest_item = MAX(row->widest_item, items->sizes[i]);
}

static job_t *job_make(core_t *core, const request_t *request, const job_key_t *key, uint32_t count)
{
    const Pb__Submit *submit = request->message->submit;
    const job_t *youngest = RB_MAX(job_ranks, &core->queue);
    job_terms_t terms = {*key, request->user->row.id, core->now.wall, submit_takes_items(submit),
                         *submit->options};
    job_row_t row = {
        .id = core->cluster.last_job + 1,
        .rank = youngest ? youngest->row.rank + 1 : FIRST_RANK,
        .total = count,
        .cursor = 1,
        .held = submit->hold,
        .open = submit->open,
        .staged = submit->staged,
    };

    items_add(core, &row, submit->items);
    core_record(core,
                (record_t){.kind = RECORD_JOB_NEW,
                           .new_job = {row, arena_copy(outbox_arena(core), &terms, sizeof terms),
                                       submit->spec}});
    return job_find(core, row.id);
}

static void submitted_reply(core_t *core, const request_t *request, job_t *job)
{
    job_info_reply(core, reply_to(request), job);
    job->asked_at = core->now.steady;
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

    if (job) {
        submitted_reply(core, request, job);
    } else if (!name_check(core, request, "a job's name", submit->options->name)) {
        return;
    } else if (!submit_check(submit, &count, &fault)) {
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__INVALID, "%s", fault.text);
    } else if (core->job_count >= JOBS_LIMIT || core->cluster.last_job >= INT32_MAX) {
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__FAILED,
                      "the manager holds its limit of jobs: remove old ones with 'jm destroy'");
    } else if (room_check(core, request)) {
        submitted_reply(core, request, job_make(core, request, &key, count));
    }
}

static bool append_check(const job_t *job, const Pb__Append *append, fault_t *fault)
{
    if (job->row.stop)
        return fault_set(fault, FAULT_INPUT, "job %lu was stopped, and takes no more tasks",
                         job->row.id);
    if (!job->terms.has_items || !(job->row.open || job->row.staged))
        return fault_set(fault, FAULT_INPUT, "job %lu is closed, and takes no more tasks",
                         job->row.id);
    if (append->first <= job->row.total)
        return fault_set(fault, FAULT_INPUT, "job %lu has a task %u already", job->row.id,
                         append->first);
    return items_check(append->items, job->row.total, fault);
}

void on_append(core_t *core, const request_t *request)
{
    const Pb__Append *append = request->message->append;
    job_t *job = job_for(core, request, append->job, true);
    uint64_t count = append->items ? append->items->n_sizes : 0;
    fault_t fault;

    if (!job)
        return;

    job_row_t row = job->row;
    bool is_new = count > 0 && append->first + count - 1 > row.total;

    if (is_new && !append_check(job, append, &fault)) {
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__INVALID, "%s", fault.text);
        return;
    }
    if (is_new && !room_check(core, request))
        return;

    /* One before it in the pipeline was lost or turned away. */
    if (append->first > row.total + 1) {
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__BUSY,
                      "job %lu has %u tasks, so task %u cannot come next", row.id, row.total,
                      append->first);
        return;
    }
    if (is_new)
        items_add(core, &row, append->items);
    row.staged &= !append->seal;
    row.open &= !append->close;
    job_record(core, job, row);
    if (append->seal)
        submitted_reply(core, request, job);
    else
        job_info_reply(core, reply_to(request), job);
}
