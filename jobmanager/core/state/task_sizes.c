/* Remembers where a job's tasks have large items or many parents, so that one such task does not
 * make every message and queue of the job short. */
#include "jobmanager/core/state/task_sizes.h"
#include "jobmanager/core/state/extras.h"

#define SMALL 64 /* bytes that any task is allowed for */
#define ALIKE 4
#define RUNS_LIMIT 1024

/* Larger than the truth, so it errs only toward smaller messages. */
static void sizes_coarsen(task_sizes_t *self)
{
    for (size_t i = 0; i < self->count / 2; i++) {
        const size_run_t *pair = &self->at[2 * i];

        self->at[i] = (size_run_t){pair[0].first, pair[1].last, MAX(pair[0].bytes, pair[1].bytes)};
    }
    self->count /= 2;
}

static void sizes_add(task_sizes_t *self, size_run_t run)
{
    size_run_t *last = self->count ? &self->at[self->count - 1] : NULL;

    /* The small tasks in between join too, where that costs about what one more large one does. */
    if (last && last->bytes / ALIKE <= run.bytes && run.bytes / ALIKE <= last->bytes &&
        run.first - last->last <= ALIKE) {
        last->last = run.last;
        last->bytes = MAX(last->bytes, run.bytes);
        return;
    }
    if (last && self->count == RUNS_LIMIT)
        sizes_coarsen(self);
    VECTOR_PUSH(*self, run);
}

void task_sizes_note_items(job_t *job, range_t tasks, uint32_t bytes)
{
    /* A lone task travels alone, and most jobs are spared their extras. */
    if (bytes > SMALL && (job->row.total > 1 || job->row.open || job->row.staged))
        sizes_add(&job_extras(job)->large_items, (size_run_t){tasks.first, tasks.last, bytes});
}

/* Only the size of the widest item is stored. */
void task_sizes_recover(job_t *job)
{
    if (!job->extras->large_items.count)
        task_sizes_note_items(job, (range_t){1, job->row.total}, job->row.widest_item);
}

void task_sizes_note_inputs(job_t *job, uint32_t task, uint32_t bytes)
{
    if (bytes > SMALL)
        sizes_add(&job_extras(job)->large_inputs, (size_run_t){task, task, bytes});
}

static uint64_t sizes_sum(const task_sizes_t *self, range_t tasks)
{
    size_t low = 0;
    uint64_t sum = 0;

    for (size_t high = self->count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (self->at[middle].last < tasks.first)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < self->count && self->at[low].first <= tasks.last; low++) {
        const size_run_t *run = &self->at[low];

        sum +=
            (uint64_t)run->bytes * (MIN(run->last, tasks.last) - MAX(run->first, tasks.first) + 1);
    }
    return sum;
}

uint64_t task_sizes_bytes(const job_t *job, range_t tasks)
{
    return sizes_sum(&job->extras->large_items, tasks) +
           sizes_sum(&job->extras->large_inputs, tasks);
}

uint32_t task_sizes_fit(const job_t *job, uint32_t first, uint32_t most, uint64_t bytes)
{
    uint32_t least = 1;

    if (most <= 1 || task_sizes_bytes(job, (range_t){first, first + most - 1}) <= bytes)
        return most;
    while (least < most) {
        uint32_t middle = most - (most - least) / 2;

        if (task_sizes_bytes(job, (range_t){first, first + middle - 1}) <= bytes)
            least = middle;
        else
            most = middle - 1;
    }
    return least;
}
