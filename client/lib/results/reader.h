/* What the library's own users of a reader need beyond jm.h. */
#pragma once

#include "client/lib/jm.h"

/* jm_reader_next with a deadline. */
bool reader_next(jm_reader_t *self, int64_t deadline, const jm_task_t **tasks, size_t *count);

/* With JM_LIVE, after a timeout: the task that it waits for, if that is running. Its `worker` is
 * good until the next read. */
bool reader_running_task(const jm_reader_t *self, jm_task_t *task);

/* After a snapshot's batch of one unended task: what that waits for, or "". */
const char *reader_waits_for(const jm_reader_t *self, uint32_t task);
