/* The workers that are idle, to be filled or overfull. */
#pragma once

#include "jobmanager/core/schedule/private.h"

listed_worker_t *worker_listed(core_t *core, const worker_t *worker);
void worker_list_set(core_t *core, worker_list_t list, const worker_t *worker, bool member);

/* To the front, if it is in that list. */
void worker_list_raise(core_t *core, worker_list_t list, const worker_t *worker);

/* The first, after NULL. */
worker_t *worker_list_next(core_t *core, worker_list_t list, const worker_t *after);

/* How much longer its slots are expected to wait for inputs, on average. */
double worker_fetch_left(core_t *core, const worker_t *worker);

uint32_t idle_count(const core_t *core);
void worker_relist(core_t *core, const worker_t *worker);

/* Asks it for the tasks that wait there, if any do. */
void worker_retract(core_t *core, worker_t *worker);
