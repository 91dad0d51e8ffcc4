/* What the library's own users of a reader need beyond jm.h. */
#pragma once

#include "client/lib/connection/channel.h"

/* jm_reader_next with a deadline. */
bool reader_next(jm_reader_t *self, int64_t deadline, const jm_task_t **tasks, size_t *count);

/* With JM_LIVE, in place of a batch: the tasks that it waits for and that may have written
 * something. False while the manager has yet to answer. */
bool reader_unended(jm_reader_t *self, const jm_task_t **tasks, size_t *count);

/* Asks what a reader of a whole job with those flags asks first, but for no task beyond `last`. */
void reader_call_begin(call_t *call, jm_job_t job, uint32_t last, unsigned flags);

/* Before its first batch: takes such a call's reply as its first page. */
bool reader_take_call(jm_reader_t *self, call_t *call);

jm_reader_t *output_reader(const jm_output_t *output);

void reader_add_flags(jm_reader_t *self, unsigned flags);

/* After the first batch. */
bool reader_job_checkpoints(const jm_reader_t *self);

/* After a snapshot's batch of one unended task: what that waits for, or "". */
const char *reader_waits_for(const jm_reader_t *self, uint32_t task);
