/* Ended attempts, kept until the manager has them on disk. */
#pragma once

#include "common/task/outcomes.h"
#include "worker/core/holdings.h"

#include <bsd/sys/queue.h>

typedef TAILQ_HEAD(result_page_list, result_page) result_page_list_t;

typedef struct {
    TAILQ_HEAD(, storing_result) storing; /* their streams are still on the way */
    result_page_list_t unsent, sent;
    uint64_t storing_count, unsent_count, sent_count;
    size_t unsent_bytes;
    uint32_t reports_in_flight; /* unacknowledged Reports that carry any */
} results_t;

typedef VECTOR(uint64_t) exec_ids_t;

void worker_results_init(results_t *self);
void worker_results_add(results_t *self, uint64_t job, const outcome_t *outcome);

/* Holds an outcome back until worker_results_stored, which is false for an unknown id. */
void worker_results_add_storing(results_t *self, uint64_t job, const outcome_t *outcome,
                                uint64_t exec_id);
bool worker_results_stored(results_t *self, uint64_t exec_id, const char *failure);

/* Those of these tasks that still have much to send end as CANCELLED, without it. Adds their
 * exec ids. */
void worker_results_cancel(results_t *self, const Pb__Cancel *cancel, exec_ids_t *exec_ids);

/* Moves as many unsent results as fit into the Report with that sequence. */
void worker_results_send(results_t *self, Pb__Report *report, uint64_t sequence, int64_t now,
                         arena_t *arena);
void worker_results_acknowledge(results_t *self, uint64_t sequence);
void worker_results_unsend(results_t *self);

void worker_results_list(const results_t *self, holdings_t *list);

/* Forgets the results of `job` (0 for any) that are in the sorted `only` (NULL for any), and adds
 * the exec ids of those that were still storing. */
void worker_results_forget(results_t *self, uint64_t job, const holdings_t *only,
                           exec_ids_t *exec_ids);
