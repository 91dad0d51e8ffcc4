/* What the files of a slot's runner share. */
#pragma once

#include "common/files/digest.h"
#include "common/task/runner_protocol.h"
#include "worker/executor/runner.h"
#include "worker/files/capture.h"

typedef enum {
    PROCESS_NONE,
    PROCESS_STARTING, /* until it says that it is ready */
    PROCESS_READY,
    PROCESS_ENDING,
} process_state_t;

/* A batch that was sent loses its tasks from the front. One that was not is a single task, and the
 * only one that the runner has. */
typedef struct {
    worker_batch_t batch;
    uint64_t serial; /* 0 until it is sent */
    int64_t start_by;
} runner_batch_t;

typedef struct {
    runner_t *runner;
    Pb__Stream stream;
    int fd;
    watch_t watch;
} runner_output_t;

/* Why the worker is ending the process, and which task that is about. */
typedef struct {
    Pb__Reason reason;
    uint32_t task;
    const char *words; /* may be NULL */
} stop_cause_t;

struct runner {
    exec_slot_t *slot;
    process_state_t state;
    uint64_t exec_id; /* of the process */
    frames_t orders, results, value_files;
    watch_t orders_watch, results_watch;
    runner_output_t outputs[2];
    alarm_t alarm;
    bool results_ended;

    digest_t key;       /* of the jobs that the process may serve */
    bool in_group;      /* it was started for a --together job */
    uint64_t keyed_job; /* the serial of the latest job that was found to be one of them */
    uint64_t job;       /* the serial of the job that the process has been told of, or 0 */
    bool outdated;
    stop_cause_t stop_cause;

    VECTOR(runner_batch_t) batches;
    uint32_t tasks;
    uint64_t last_batch; /* its serial */
    int64_t since;       /* when the first task began, or else the idleness */
    int64_t suspended_at, drained_at;

    VECTOR(runner_file_t) wanted; /* by the first task, in its latest request */
    int64_t wanted_at;            /* 0 once that is answered */

    capture_t capture; /* of the first task */
    bool capturing;
    char *note;
};

/* runner.c */
void runner_end_process(runner_t *self, stop_cause_t stop_cause, int64_t grace);

/* Sets the alarm and the watches to suit the state. */
void runner_settle(runner_t *self);

/* runner_process.c */
digest_t runner_key(const worker_job_t *job);
bool runner_process_start(runner_t *self, const worker_batch_t *batch, fault_t *fault);
void runner_process_close(runner_t *self);

/* runner_orders.c */
typedef enum {
    ORDER_SENT,
    ORDER_WAITS, /* for a blob */
    ORDER_FAILED,
} order_result_t;

order_result_t runner_orders_send(runner_t *self, runner_batch_t *given, fault_t *fault);
void runner_orders_flush(void *context);

/* runner_fetch.c */

/* False if the request makes no sense. */
bool runner_fetch_begin(runner_t *self, frame_t *frame);
void runner_fetch_advance(runner_t *self);
void runner_fetch_end(runner_t *self);

/* runner_results.c */

/* Gives a new process the socket on which it gets files for its large values. */
void runner_value_files_offer(runner_t *self);

/* Takes the results that have come. False if there may be more. */
bool runner_results_drain(runner_t *self);
void runner_results_on_ready(void *context);
void runner_output_on_ready(void *context);
void runner_capture_open(runner_t *self);
void runner_capture_abandon(runner_t *self);
int64_t runner_capture_announce(runner_t *self, int64_t now);

/* Ends the first task, with what was captured. */
void runner_finish_task(runner_t *self, outcome_t *outcome, const char *words);

/* Gives back to the core all but the first `kept` tasks, which is 0 or 1. */
void runner_give_back(runner_t *self, uint32_t kept);
