#include "worker/core/holdings.h"

#include <stdlib.h>

#define COMPARE(one, other) (((one) > (other)) - ((one) < (other)))

void holdings_add(holdings_t *self, uint64_t job, uint32_t first, uint32_t count, uint32_t attempt)
{
    Pb__Holding *last = self->count > 0 ? &self->at[self->count - 1] : NULL;
    Pb__Holding run = PB__HOLDING__INIT;

    if (last && last->job == job && last->attempt == attempt &&
        last->first + last->count == first) {
        last->count += count;
        return;
    }
    run.job = job;
    run.first = first;
    run.count = count;
    run.attempt = attempt;
    VECTOR_PUSH(*self, run);
}

static int compare_runs(const void *left, const void *right)
{
    const Pb__Holding *one = left, *other = right;

    if (one->job != other->job)
        return COMPARE(one->job, other->job);
    if (one->attempt != other->attempt)
        return COMPARE(one->attempt, other->attempt);
    return COMPARE(one->first, other->first);
}

void holdings_sort(holdings_t *self)
{
    size_t count = self->count;

    if (count == 0)
        return;
    qsort(self->at, count, sizeof *self->at, compare_runs);
    self->count = 0;
    for (size_t i = 0; i < count; i++)
        holdings_add(self, self->at[i].job, self->at[i].first, self->at[i].count,
                     self->at[i].attempt);
}

static int compare_task_to_run(const void *key, const void *element)
{
    const Pb__Holding *task = key, *run = element;
    bool within = task->job == run->job && task->attempt == run->attempt &&
                  task->first >= run->first && task->first - run->first < run->count;

    return within ? 0 : compare_runs(task, run);
}

bool holdings_contain(const holdings_t *self, uint64_t job, uint32_t task, uint32_t attempt)
{
    Pb__Holding key = {.job = job, .first = task, .attempt = attempt};

    return self->count > 0 &&
           bsearch(&key, self->at, self->count, sizeof *self->at, compare_task_to_run);
}

Pb__Holding **holdings_export(const holdings_t *self, arena_t *arena, size_t *count)
{
    Pb__Holding *runs = arena_copy(arena, self->at, self->count * sizeof *self->at);
    Pb__Holding **list = arena_alloc(arena, self->count * sizeof(Pb__Holding *));

    for (size_t i = 0; i < self->count; i++)
        list[i] = &runs[i];
    *count = self->count;
    return list;
}
