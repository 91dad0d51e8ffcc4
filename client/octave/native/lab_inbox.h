/* What has come for this lab and was not yet asked for. Any thread may fill it; Octave's alone
 * takes from it. Nothing here raises an Octave error. */
#pragma once

#include "client/octave/native/lab_link.h"

#define LAB_ANY (-1)

typedef struct {
    int64_t from_task, kind, order; /* each may be LAB_ANY, which of kinds is any user's tag */
} lab_filter_t;

jm_status_t inbox_open(jm_t *jm, jm_job_t job);
void inbox_close(void);

/* The first that fits, which stays in the inbox. NULL with JM_OK once the job has ended. The wait
 * ends early, with JM_TIMEOUT, when a lab says that it has finished. */
jm_status_t inbox_await(lab_filter_t filter, double timeout, lab_message_t **message);

/* The caller then owns it. */
void inbox_remove(lab_message_t *message);

/* Reads what the manager has, unless another thread is doing so. */
void inbox_fill(void);

/* Drops what other labs sent in orders before this one. */
void inbox_drop_before(uint32_t order);

/* How many messages of that order, from other labs, are here; or -1 if one fits the filter. */
int64_t inbox_count_unfit(lab_filter_t filter);

/* How many of the tasks that fit have finished. */
uint32_t inbox_count_finished(int64_t from_task);

/* The last order that the client has stopped. */
uint32_t inbox_stopped(void);
