/* Remembers where a job's tasks have large items or many parents, so that one such task does not
 * make every message and queue of the job short. */
#include "jobmanager/core/state.h"

#define NARROW 64 /* bytes that any task is allowed for */
#define ALIKE 4
#define RUNS_LIMIT 1024

/* Wider than the truth, so it errs only toward smaller messages. */
static void widths_coarsen(widths_t *self)
{
    for (size_t i = 0; i < self->count / 2; i++) {
        const wide_run_t *pair = &self->at[2 * i];

        self->at[i] = (wide_run_t){pair[0].first, pair[1].last, MAX(pair[0].width, pair[1].width)};
    }
    self->count /= 2;
}

static void widths_add(widths_t *self, wide_run_t run)
{
    wide_run_t *last = self->count ? &self->at[self->count - 1] : NULL;

    /* The narrow tasks in between join too, where that costs about what one more wide one does. */
    if (last && last->width / ALIKE <= run.width && run.width / ALIKE <= last->width &&
        run.first - last->last <= ALIKE) {
        last->last = run.last;
        last->width = MAX(last->width, run.width);
        return;
    }
    if (last && self->count == RUNS_LIMIT)
        widths_coarsen(self);
    VECTOR_PUSH(*self, run);
}

void widths_note_items(job_t *job, range_t tasks, uint32_t bytes)
{
    /* A lone task travels alone, and most jobs are spared their extras. */
    if (bytes > NARROW && (job->row.total > 1 || job->row.open || job->row.staged))
        widths_add(&job_extras(job)->wide_items, (wide_run_t){tasks.first, tasks.last, bytes});
}

void widths_note_inputs(job_t *job, uint32_t task, uint32_t bytes)
{
    if (bytes > NARROW)
        widths_add(&job_extras(job)->wide_inputs, (wide_run_t){task, task, bytes});
}

static uint64_t widths_sum(const widths_t *self, range_t tasks)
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
        const wide_run_t *run = &self->at[low];

        sum +=
            (uint64_t)run->width * (MIN(run->last, tasks.last) - MAX(run->first, tasks.first) + 1);
    }
    return sum;
}

uint64_t widths_bytes(const job_t *job, range_t tasks)
{
    return widths_sum(&job->extras->wide_items, tasks) +
           widths_sum(&job->extras->wide_inputs, tasks);
}

uint32_t widths_fit(const job_t *job, uint32_t first, uint32_t most, uint64_t bytes)
{
    uint32_t least = 1;

    if (most <= 1 || widths_bytes(job, (range_t){first, first + most - 1}) <= bytes)
        return most;
    while (least < most) {
        uint32_t middle = most - (most - least) / 2;

        if (widths_bytes(job, (range_t){first, first + middle - 1}) <= bytes)
            least = middle;
        else
            most = middle - 1;
    }
    return least;
}
