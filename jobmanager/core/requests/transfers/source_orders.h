/* Sources and Serve: what workers are told of their fetches. */
#pragma once

#include "jobmanager/core/state/sources.h"

/* Once a batch, so that a fetch which is moved several times is told only the outcome. */
void sources_settle(core_t *core);

/* Lets the file's fetches go on that waited to learn its size. */
void sources_end_size_wait(core_t *core, file_copies_t *file);

/* False, and the worker is refused, if no task of its is entitled to the file through that job. */
bool sources_admit(core_t *core, worker_t *worker, const file_name_t *name, uint64_t job);

/* Sources that name the manager for every stripe, until the caller changes them. */
Pb__Sources *sources_send(core_t *core, const worker_t *worker, const file_name_t *name,
                          uint64_t job);
