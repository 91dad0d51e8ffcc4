#include "common/task/early_results.h"

#include "common/task/outcomes.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

/* One that has become too long to come with its result has no bytes here, but another size. */
static uint64_t outcome_checksum(const outcome_t *outcome)
{
    const stream_t *value = &outcome->streams[PB__STREAM__VALUE];

    return XXH3_64bits_withSeed(value->data, value->data ? value->size : 0,
                                value->size << 8 | outcome->reason);
}

static int task_order(const void *a, const void *b)
{
    uint32_t left = ((const early_result_t *)a)->task, right = ((const early_result_t *)b)->task;

    return (left > right) - (left < right);
}

void early_results_ask(const early_results_t *self, Pb__ReadResults *read, arena_t *arena)
{
    Pb__Ranges unchecked = ranges_view(&self->unchecked);

    read->early = !self->is_checking;
    if (self->is_checking) {
        read->wanted = wire_copy(arena, &unchecked);
        read->in_order = false;
    }
}

static void run_follow(early_results_t *self, const Pb__Results *page)
{
    bool is_same_run = page->manager_run == self->manager_run;
    size_t settled = 0;

    for (; settled < self->uncommitted.count; settled++) {
        early_result_t result = self->uncommitted.at[settled];

        if (is_same_run && result.batch > page->committed_batch)
            break;
        if (!is_same_run) {
            VECTOR_PUSH(self->doubtful, result);
            ranges_add(&self->unchecked, result.task, result.task);
        }
    }
    self->manager_run = page->manager_run;
    if (settled == 0)
        return;
    self->uncommitted.count -= settled;
    memmove(self->uncommitted.at, self->uncommitted.at + settled,
            self->uncommitted.count * sizeof *self->uncommitted.at);
    if (!is_same_run)
        qsort(self->doubtful.at, self->doubtful.count, sizeof *self->doubtful.at, task_order);
}

static bool outcome_check(early_results_t *self, uint64_t job, const outcome_t *outcome,
                          fault_t *fault)
{
    const early_result_t *given =
        bsearch(&(early_result_t){.task = outcome->task}, self->doubtful.at, self->doubtful.count,
                sizeof *given, task_order);

    if (given && given->checksum != outcome_checksum(outcome))
        return fault_set(
            fault, FAULT_FAILED,
            "the manager and a worker failed together just after task %u of job %ju had "
            "given its result, and that has now come out differently: submit the work again",
            outcome->task, (uintmax_t)job);
    ranges_remove(&self->unchecked, outcome->task, outcome->task);
    return true;
}

bool early_results_take(early_results_t *self, const Pb__Results *page, bool *usable,
                        fault_t *fault)
{
    outcomes_reader_t reader = {.from = page->outcomes};
    bool was_check = self->is_checking;
    outcome_t outcome;

    run_follow(self, page);
    while (was_check && reader.from && outcomes_next(&reader, &outcome))
        if (!outcome_check(self, reader.from->job, &outcome, fault))
            return false;
    self->is_checking = self->unchecked.count > 0 && page->has_parents;
    *usable = !was_check && !self->is_checking;
    while (*usable && page->early_batch && reader.from && outcomes_next(&reader, &outcome))
        VECTOR_PUSH(self->uncommitted,
                    (early_result_t){outcome.task, outcome_checksum(&outcome), page->early_batch});
    return true;
}

void early_results_free(early_results_t *self)
{
    free(self->uncommitted.at);
    free(self->doubtful.at);
    free(self->unchecked.at);
}
