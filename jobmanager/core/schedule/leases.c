/* Gives tasks to a worker, and tells it. */
#include "jobmanager/core/schedule/leases.h"
#include "jobmanager/core/schedule/placement.h"
#include "jobmanager/core/schedule/queues/changes.h"
#include "jobmanager/core/schedule/queues/worker_lists.h"
#include "jobmanager/core/state/apply.h"
#include "jobmanager/core/state/homes.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/state/task_sizes.h"
#include "jobmanager/core/tasks/attempts/raised_memory.h"
#include "jobmanager/core/tasks/checkpoint_rows.h"
#include "jobmanager/core/tasks/credentials.h"
#include "jobmanager/core/tasks/early/early.h"
#include "jobmanager/core/tasks/early/endings.h"
#include "jobmanager/core/tasks/held/held_reports.h"
#include "jobmanager/core/tasks/spans.h"
#include "jobmanager/core/tasks/workers/resources.h"

#define GROUP_JOBS_TOLD 16
#define HORIZON (90 * MILLISECOND)

int64_t prefetch_horizon(const core_t *core)
{
    return HORIZON + 4 * MIN(core->commit_time, 250 * MILLISECOND);
}

/* While it stays the same, a worker may use what it has of them for any job. The run is a time in
 * microseconds, so a later run's versions are beyond this one's. */
static uint64_t files_version(const core_t *core, const job_t *job)
{
    if (!job)
        return core->run + core->batch_serial;
    return job->lacks_files ? 0 : core->run + job->outcome_records;
}

static void upstream_list(core_t *core, const Pb__JobOptions *options, Pb__Assign *assign)
{
    size_t ended = options->after_end_files ? options->n_after_end : 0;

    assign->upstream =
        arena_alloc(outbox_arena(core), (options->n_after + ended) * sizeof(uint64_t));
    assign->upstream_versions =
        arena_alloc(outbox_arena(core), (options->n_after + ended) * sizeof(uint64_t));
    for (size_t i = 0; i < options->n_after + ended; i++) {
        bool is_after = i < options->n_after;
        uint64_t id = wire_prerequisite(options, i);
        const job_t *upstream = job_find(core, id);

        if (!upstream && !is_after)
            continue;
        assign->upstream[assign->n_upstream++] = id;
        assign->upstream_versions[assign->n_upstream_versions++] = files_version(core, upstream);
    }
}

/* Those just before it, where a reduce job finds its compute job. A task reads any other's streams
 * from the manager. */
static void group_list(core_t *core, const job_t *job, Pb__Assign *assign)
{
    const job_t *member = job;

    assign->group_jobs = arena_alloc(outbox_arena(core), GROUP_JOBS_TOLD * sizeof(uint64_t));
    while (assign->n_group_jobs < GROUP_JOBS_TOLD &&
           (member = TAILQ_PREV(member, group_members, extras->in_group)))
        assign->group_jobs[assign->n_group_jobs++] = member->row.id;
}

static void assign_introduce(core_t *core, const job_t *job, const worker_t *worker,
                             Pb__Assign *assign)
{
    arena_t *arena = outbox_arena(core);
    const Pb__JobOptions *options = job->options;

    assign->owner = WIRE_NEW(arena, owner);
    assign->owner->id = job->user->row.id;
    assign->owner->origin = job->user->row.origin;
    assign->owner->name = arena_string(arena, job->user->row.name);
    assign->owner->run_as = arena_string(arena, job->user->row.run_as);
    assign->needs = options->needs ? wire_copy(arena, options->needs) : NULL;
    assign->max_workers = job_cap(job);
    upstream_list(core, options, assign);
    if (job->group)
        group_list(core, job, assign);
    assign->n_upstream_tasks = options->n_after_tasks;
    assign->upstream_tasks =
        arena_copy(arena, options->after_tasks, options->n_after_tasks * sizeof(uint32_t));
    assign->n_upstream_each = options->n_after_each;
    assign->upstream_each =
        arena_copy(arena, options->after_each, options->n_after_each * sizeof(uint64_t));
    credentials_add(core, job, worker, assign);
}

static void assign_leave_to_store(core_t *core, const job_worker_t *job_worker,
                                  const span_row_t *part, outgoing_t *outgoing)
{
    job_t *job = job_worker->job;

    outgoing->first = job->row.cloned ? 1 : part->first;
    if (job->has_parents)
        outgoing->wanted =
            outbox_ranges(core, &job->extras->children, (range_t){part->first, part->last});
    outbox_fill(core, outgoing, job,
                (job_worker->has_spec ? 0 : FILL_SPEC) | (job->has_items ? FILL_ITEMS : 0) |
                    (job->has_parents ? FILL_INPUTS : 0));
}

Pb__Assign *assign_send(core_t *core, job_t *job, worker_t *worker, const span_row_t *part)
{
    endings_tell_now(core, job);

    job_worker_t *job_worker = job_worker_get(job, worker);
    outgoing_t *outgoing = outbox_tell(core, worker, PB__MESSAGE__BODY_ASSIGN);
    Pb__Assign *assign = outgoing->message->assign;
    const override_row_t *own = override_from(job, part->first);
    /* The worker makes a limit of it, and a job that asked for no memory has none. */
    uint32_t raised = job->needs->memory ? part->raised_memory : 0;

    assign->tasks = WIRE_NEW(outbox_arena(core), holding);
    assign->tasks->job = part->job;
    assign->tasks->first = part->first;
    assign->tasks->count = outgoing->count = span_size(part);
    assign->tasks->attempt = part->attempt;
    assign->task_time = (uint64_t)job->task_time;
    assign->timeout = own && own->first <= part->first ? own->timeout : 0;
    assign->holdable = held_streams_allowed(core, job, (range_t){part->first, part->last});
    assign->checkpoint = checkpoint_describe(core, checkpoint_find(job, part->first));
    assign->epoch = core->cluster.epoch;
    assign->gpus = part->gpus;
    assign->extra_slot = part->extra;
    if (job_runs_together(job))
        assign->together = job->row.total;
    else
        assign->patience = (uint64_t)(2 * prefetch_horizon(core));
    job_worker->has_spec &= job_worker->told_memory == raised;
    job_worker->told_memory = raised;
    if (!job_worker->has_spec)
        assign_introduce(core, job, worker, assign);
    if (assign->needs)
        assign->needs->memory = MAX(assign->needs->memory, raised * MIB);
    if (!early_assign(core, job_worker, outgoing))
        assign_leave_to_store(core, job_worker, part, outgoing);
    job_worker->has_spec = job_worker->known = true;
    return assign;
}

/* `part` lies in a waiting span, or begins at the cursor. */
Pb__Assign *lease_make(core_t *core, job_t *job, worker_t *worker, span_row_t part)
{
    listed_worker_t *listed = worker_listed(core, worker);
    job_row_t row = job->row;
    bool fresh = part.first >= row.cursor;

    part.state = SPAN_LEASED;
    part.worker = worker->row.id;
    part.ready_at = 0;
    listed->leased_job = row.id;
    listed->leased_at = core->now.steady;
    if (job->extras->homes)
        homes_unqueue(job, (range_t){part.first, part.last});
    if (fresh) {
        core_record(core, (record_t){.kind = RECORD_SPAN, .span = part});
        row.cursor = part.last + 1;
    } else {
        span_put(core, job, part);
    }
    if (fresh || !row.started_at) {
        row.started_at = row.started_at ?: core->now.wall;
        job_record(core, job, row);
    }

    Pb__Assign *assign = assign_send(core, job, worker, &part);

    changes_apply(core);
    return assign;
}

/* One Assign has one timeout and one set of cards, and has to fit a page. */
static uint32_t run_last(const job_t *job, const span_row_t *part, uint32_t most)
{
    const override_row_t *own = override_from(job, part->first);
    uint32_t last = part->last;

    if (part->losses >= SUSPECT_LOSSES || part->raised_memory || job_wants_gpus(job) ||
        job->options->checkpoints)
        return part->first;
    if (own)
        last = MIN(last, own->first <= part->first ? own->last : own->first - 1);
    most = MIN(MIN(most, PAGE_TASKS), last - part->first + 1);
    return part->first + task_sizes_fit(job, part->first, most, PAGE_BYTES) - 1;
}

uint32_t assign_run(core_t *core, job_t *job, worker_t *worker, span_row_t part, uint32_t most,
                    const reserved_t *reserved)
{
    part.last = run_last(job, &part, most);
    part.extra = job->needs->slotless;
    cards_choose(worker, job, reserved, &part);
    lease_make(core, job, worker, part);
    return span_size(&part);
}

/* Without `reserved`, they are prefetched. The caller keeps `most` within the job's limits. */
uint32_t assign_tasks(core_t *core, job_t *job, worker_t *worker, uint32_t most,
                      const reserved_t *reserved)
{
    uint32_t given = 0;
    uint64_t bytes = 0;

    while (given < most && (reserved || bytes < PREFETCH_BYTES)) {
        const span_t *span = span_for_worker(core, job, worker, !reserved);
        span_row_t part = {job->row.id, job->row.cursor, job->row.total, .attempt = 1};

        if (span)
            part = span->row;
        part.raised_memory = raised_memory_now(core, job, &part);
        if (part.first > part.last ||
            (part.raised_memory && !raised_memory_fits(worker, part.raised_memory, reserved)))
            break;

        uint32_t count = assign_run(core, job, worker, part, most - given, reserved);

        given += count;
        most = part.raised_memory ? given : most; /* `most` was for tasks of the job's own size */
        bytes += task_sizes_bytes(job, (range_t){part.first, part.first + count - 1});
    }
    return given;
}
