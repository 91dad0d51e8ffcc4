/* What the executor's files share. A station is the executor's side of one of the core's slots. */
#pragma once

#include "worker/exec/blobs.h"
#include "worker/exec/executor.h"
#include "worker/exec/guardian_protocol.h"
#include "worker/net/uploads.h"

typedef struct runner runner_t;

typedef enum {
    STATION_EMPTY,
    STATION_COMMAND,
    STATION_RUNNER,
} station_use_t;

typedef struct {
    executor_t *executor;
    uint32_t number;

    /* Its guardian, which is started at the first task. */
    pid_t guardian;
    frames_t frames;
    watch_t watch;
    char *cgroup;
    uint64_t known_job; /* the serial of the job that the guardian has */
    station_use_t use;  /* what the guardian runs */

    worker_batch_t command; /* the task that it has, started or not; else a count of 0 */
    upload_source_t source; /* of that task, once started */
    runner_t *runner;       /* NULL until its first function */
} station_t;

struct executor {
    const executor_settings_t *settings;
    loop_t *loop;
    worker_core_t *core;
    bulk_t *bulk;
    uploads_t *uploads;
    blobs_t *blobs;
    station_t *stations;
    uint64_t tickets;
    bool suspended;
};

/* executor.c */

/* Starts what the station has been given, if nothing is in the way any more. */
void station_advance(station_t *self);

/* The same for every station of the executor, when something that they may wait for has come. */
void executor_advance(void *context);

/* The guardian's task or runner has ended. */
void station_on_ended(station_t *self, const outcome_t *outcome);

/* Ends the station's first task without its having run. */
void station_refuse(station_t *self, const char *why);

int64_t executor_grace(const executor_t *self, const Pb__JobSpec *spec);

/* guardian_link.c */

void guardian_link_init(station_t *station);
void guardian_link_close(station_t *station);

/* Starts a guardian if there is none. */
bool guardian_link_open(station_t *station, fault_t *fault);

/* Has the guardian run the batch's first task or, given a runner's descriptors, that. */
void guardian_link_run(station_t *station, const worker_batch_t *batch, uint64_t ticket,
                       const int *runner_fds);
void guardian_link_send(station_t *station, guardian_frame_t kind, const void *data, size_t size);

/* Adds what to do, where errno tells of a limit. Is false. */
bool station_fault(fault_t *fault, const char *what);
