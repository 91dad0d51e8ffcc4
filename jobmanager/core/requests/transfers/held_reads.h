/* What those who read results are told of the held ones. */
#pragma once

#include "jobmanager/core/requests/request.h"
#include "jobmanager/core/state/held.h"

/* Those of the streams that the client is going to Get. */
uint32_t held_streams_asked(const Pb__ReadResults *read, uint32_t streams);

/* The wanted tasks that have succeeded, but that a client is not given until a copy is made. Those
 * copies are hurried. A read that does not wait would miss such a task, so it gets all that count
 * as succeeded, and its Get waits. To free(). */
ranges_t held_withheld(core_t *core, job_t *job, const Pb__ReadResults *read, uint32_t streams,
                       const ranges_t *wanted);

/* A running task reads these tasks' results as a client does. It must not keep its slot while one
 * that it depends on is made again. */
void held_on_task_read(core_t *core, const request_t *request, job_t *job, const ranges_t *wanted);

/* Whether that stream is one that the worker should Put. */
bool held_is_copied_by(const request_t *request, const core_t *core, const job_t *job,
                       const Pb__FileRef *file);

/* For a permitted Get. NULL if the manager can be asked for that file. */
const Pb__Message *held_get_refusal(core_t *core, const request_t *request, const job_t *job,
                                    const Pb__FileRef *file);
