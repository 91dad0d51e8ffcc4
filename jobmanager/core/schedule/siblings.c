/* A task's siblings are looked for only when it is next to be handed out, and each task gets a home
 * once. locality.c decides when it leaves that home. */
#include "jobmanager/core/schedule/siblings.h"
#include "jobmanager/core/schedule/placement.h"
#include "jobmanager/core/state/held.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/tasks/large_inputs.h"
#include "jobmanager/core/tasks/spans.h"

#define LARGE_RESULT (64 * KIB)
#define SIBLINGS_MOST 256 /* more than these are work for many workers */
#define TASKS_EXAMINED 256
#define JOBS_EXAMINED 16
#define PARENTS_INDEXED 16384 /* at a time */
#define SEVERAL UINT32_MAX

/* Jobs whose tasks of the same number are siblings. */
typedef struct {
    job_t *at[JOBS_EXAMINED];
    size_t count;
    uint64_t result; /* the largest of their latest */
} sibling_jobs_t;

/* Boyer and Moore's vote: it finds the worker that has most of the siblings, if one has. */
typedef struct {
    uint32_t worker, lead;
} vote_t;

static void sibling_job_add(sibling_jobs_t *jobs, const job_t *job, job_t *other)
{
    if (!other || other == job || jobs->count == JOBS_EXAMINED)
        return;
    jobs->at[jobs->count++] = other;
    jobs->result = MAX(jobs->result, other->extras->held.latest_size);
}

static bool job_awaits_dependants(const job_t *job)
{
    return job->options->temporary && job->extras->dependants.count == 0;
}

/* A job is submitted after those that it gathers from, often when they have run already. Temporary
 * results are there only to be used, so like jobs that still have no dependant count as siblings.
 */
static void like_jobs_add(core_t *core, sibling_jobs_t *jobs, const job_t *job)
{
    for (uint64_t back = 1; back <= JOBS_EXAMINED && back < job->row.id; back++) {
        job_t *other = job_find(core, job->row.id - back);

        if (other && other->owner == job->owner && other->row.total == job->row.total &&
            job_awaits_dependants(other))
            sibling_job_add(jobs, job, other);
    }
}

static void gathered_jobs_add(core_t *core, sibling_jobs_t *jobs, const job_t *job,
                              const Pb__JobOptions *dependant)
{
    bool gathers = false;

    for (size_t i = 0; i < dependant->n_after_each; i++)
        gathers |= dependant->after_each[i] == job->row.id;
    for (size_t i = 0; gathers && i < MIN(dependant->n_after_each, JOBS_EXAMINED); i++)
        sibling_job_add(jobs, job, job_find(core, dependant->after_each[i]));
}

static void sibling_jobs_find(core_t *core, sibling_jobs_t *jobs, const job_t *job)
{
    jobs->count = jobs->result = 0;
    if (job_awaits_dependants(job))
        like_jobs_add(core, jobs, job);
    for (size_t i = 0; i < MIN(job->extras->dependants.count, JOBS_EXAMINED) && !jobs->count; i++) {
        const job_t *dependant = job_find(core, job->extras->dependants.at[i]);

        if (dependant && dependant->options->n_after_each > 1)
            gathered_jobs_add(core, jobs, job, dependant->options);
    }
}

/* A job's own results say more than those of other jobs. */
static uint64_t result_expected(const job_t *job, uint64_t of_others)
{
    return job->row.succeeded ? job->extras->held.latest_size : of_others;
}

bool job_has_siblings(core_t *core, const job_t *job)
{
    sibling_jobs_t jobs;

    if (result_expected(job, LARGE_RESULT) < LARGE_RESULT || core->connected < 2 ||
        !job_follows_inputs(job))
        return false;
    if (job->has_parents && job->row.succeeded)
        return true;
    sibling_jobs_find(core, &jobs, job);
    return jobs.result >= LARGE_RESULT;
}

static void children_index(const job_t *job, homes_t *homes)
{
    uint32_t done = 0;

    for (child_t *child = child_from(job, homes->indexed + 1); child && done < PARENTS_INDEXED;
         child = RB_NEXT(child_tasks, NULL, child)) {
        for (uint32_t i = 0; child->count <= SIBLINGS_MOST && i < child->count; i++, done++) {
            while (homes->only_child.count <= child->parents[i])
                VECTOR_PUSH(homes->only_child, 0);

            uint32_t *only = &homes->only_child.at[child->parents[i]];

            *only = *only && *only != child->task ? SEVERAL : child->task;
        }
        homes->indexed = child->task;
        done++;
    }
}

/* The task that gathers its result with others. A result that several need has to move anyway. */
static const child_t *gatherer_find(job_t *job, uint32_t task)
{
    if (!task_is_parent(job, task) || job->extras->held.latest_size < LARGE_RESULT)
        return NULL;

    homes_t *homes = job_homes(job);

    children_index(job, homes);

    uint32_t only = task < homes->only_child.count ? homes->only_child.at[task] : 0;
    const child_t *child = only ? child_from(job, only) : NULL;

    return child && child->task == only && child->count > 1 ? child : NULL;
}

/* For the worker that has that task's result, or is making it. */
static void vote_add(const core_t *core, vote_t *vote, job_t *job, uint32_t task)
{
    const span_t *span = span_holding(job, task);
    const held_t *held = span ? NULL : held_of(job, task);
    const worker_t *holder = held ? held_holder(core, held) : NULL;
    uint32_t worker = holder ? holder->row.id : 0;

    if (span && span->row.state == SPAN_LEASED)
        worker = span->row.worker;
    if (!worker)
        return;
    if (vote->lead == 0)
        vote->worker = worker;
    vote->lead = worker == vote->worker ? vote->lead + 1 : vote->lead - 1;
}

/* A task that has a home by its inputs keeps it. */
static void sibling_home(core_t *core, job_t *job, uint32_t task, uint32_t worker, uint64_t result)
{
    cursor_advance(core, job, task, SPAN_WAITING);

    const span_t *span = span_holding(job, task);

    if (!span || span_is_leased(&span->row) || homed_task_find(job, task))
        return;
    homed_task_add(job, mem_copy(&(homed_task_t){.task = task, .home = worker, .result = result},
                                 sizeof(homed_task_t)));
    if (span->row.state == SPAN_WAITING)
        tasks_requeue(core, job, span_part(span, task, task));
}

/* Each of these returns the home that it gave, or 0. */
static uint32_t parents_home(core_t *core, job_t *job, const child_t *child, const worker_t *worker)
{
    vote_t vote = {worker->row.id, 0};

    for (uint32_t i = 0; i < child->count; i++)
        vote_add(core, &vote, job, child->parents[i]);
    for (uint32_t i = 0; i < child->count; i++)
        if (job->extras->homes->only_child.at[child->parents[i]] == child->task)
            sibling_home(core, job, child->parents[i], vote.worker, job->extras->held.latest_size);
    return vote.worker;
}

static uint32_t same_number_home(core_t *core, job_t *job, uint32_t task,
                                 const sibling_jobs_t *jobs)
{
    vote_t vote = {0};

    for (size_t i = 0; i < jobs->count; i++)
        if (jobs->at[i]->extras->held.latest_size >= LARGE_RESULT)
            vote_add(core, &vote, jobs->at[i], task);
    if (vote.worker)
        sibling_home(core, job, task, vote.worker, jobs->result);
    return vote.worker;
}

bool siblings_queue(core_t *core, job_t *job, worker_t *worker)
{
    sibling_jobs_t jobs;

    if (!job_has_siblings(core, job))
        return false;
    sibling_jobs_find(core, &jobs, job);
    for (int i = 0; i < TASKS_EXAMINED; i++) {
        const span_t *span = span_for_worker(core, job, worker, false);
        uint32_t task = span ? span->row.first : job->row.cursor;

        if (task > job->row.total || homed_task_find(job, task))
            return false;

        const child_t *child = gatherer_find(job, task);
        uint32_t home = child ? parents_home(core, job, child, worker)
                              : same_number_home(core, job, task, &jobs);

        if (!home || home == worker->row.id)
            return home != 0;
    }
    return false;
}

uint64_t sibling_bytes_away(const job_t *job, const homed_task_t *task, const worker_t *worker)
{
    return task->result && task->home != worker->row.id ? result_expected(job, task->result) : 0;
}
