#pragma once

#include "jobmanager/core/requests/request.h"

/* All of that save is on disk. Its Put is answered once it is the task's checkpoint. */
void saves_on_stored(core_t *core, reply_to_t to, job_t *job, uint32_t task, const save_t *save);

void saves_on_damaged(core_t *core, job_t *job, uint32_t task, const save_t *save);

/* For a Get that is otherwise allowed. NULL unless it is of a save that is not kept. */
const Pb__Message *saves_get_refusal(core_t *core, const request_t *request, const job_t *job,
                                     const Pb__FileRef *file);

void on_read_checkpoints(core_t *core, const request_t *request);
