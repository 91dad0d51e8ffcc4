/* Results that a reader has given before the manager had them on disk. If the manager and their
 * worker then both fail, such a task runs again, and may come out differently. That matters only
 * to tasks that depend on it, so the reader checks them again before it gives any of those. */
#pragma once

#include "common/base/fault.h"
#include "common/base/ranges.h"
#include "common/base/wire.h"

typedef struct {
    uint32_t task;
    uint64_t checksum, batch;
} early_result_t;

/* All zeroes is empty. */
typedef struct {
    uint64_t manager_run;
    VECTOR(early_result_t) uncommitted; /* by batch */
    VECTOR(early_result_t) doubtful;    /* from an earlier run; by task */
    ranges_t unchecked;                 /* of those */
    bool is_checking;
} early_results_t;

/* Sets what the next request asks for. */
void early_results_ask(const early_results_t *self, Pb__ReadResults *read, arena_t *arena);

/* False if a result has changed. Sets `usable` unless the page was only for the check, or has to
 * wait for it. */
bool early_results_take(early_results_t *self, const Pb__Results *page, bool *usable,
                        fault_t *fault);
void early_results_free(early_results_t *self);
