/* What the executor's files share. A slot is the executor's side of one of the core's slots. */
#pragma once

#include "common/task/credential.h"
#include "worker/executor/executor.h"
#include "worker/executor/held_files.h"
#include "worker/files/mapped_files.h"
#include "worker/guardian/guardian_protocol.h"
#include "worker/net/uploads.h"

/* Several times what a slot's two batches should take: how long a task can be stuck behind a slow
 * one before it is given back. */
#define START_WITHIN (25 * MILLISECOND)

typedef struct runner runner_t;
typedef struct saves saves_t;

typedef enum {
    EXEC_SLOT_EMPTY,
    EXEC_SLOT_COMMAND,
    EXEC_SLOT_RUNNER,
} exec_slot_use_t;

typedef struct {
    const resource_t *resource;
    const char *id;
} claimed_id_t;

typedef struct {
    uint64_t job; /* its serial; 0 if nothing is claimed */
    uint64_t gpus;
    bool memory;
    VECTOR(claimed_id_t) ids;
} claim_t;

typedef struct {
    executor_t *executor;
    uint32_t number;

    /* Its guardian, which is started at the first task. */
    pid_t guardian;
    frames_t frames;
    watch_t watch;
    char *cgroup;
    uint64_t known_job;  /* the serial of the job that the guardian has */
    uint64_t cached_for; /* the exec id that `cached` is for */
    exec_slot_use_t use; /* what the guardian runs */

    cache_request_t cached; /* what the guardian has asked the cache for */
    claim_t claim;          /* of what the guardian runs */
    alarm_t drain;          /* reads it by the clock, in place of the watch */

    worker_batch_t waiting;       /* a command that cannot be sent yet; else a count of 0 */
    VECTOR(upload_source_t) sent; /* the commands that the guardian has; it runs the first */
    const worker_job_t *command_job;
    runner_t *runner; /* NULL until its first function */
    saves_t *saves;   /* of the task that runs, once it has any */
} exec_slot_t;

typedef struct {
    uint64_t job; /* its serial */
    uint32_t task;
} free_retry_t;

struct executor {
    const executor_settings_t *settings;
    loop_t *loop;
    worker_core_t *core;
    bulk_t *bulk;
    uploads_t *uploads;
    held_files_t *held;
    cache_t *cache;
    mapped_files_t *mapped;
    VECTOR(exec_slot_t *) slots;
    alarm_t retry; /* for the slots that wait for a claim */
    VECTOR(free_retry_t) free_retries;
    LIST_HEAD(, saves) saves;
    uint64_t last_exec_id;
    bool suspended;
};

/* executor.c */

/* Starts what the slot has been given, if nothing is in the way any more. */
void exec_slot_advance(exec_slot_t *self);

/* The same for every slot of the executor, when something that they may wait for has come. */
void executor_advance(void *context);

/* The guardian's task or runner has ended. */
void exec_slot_on_ended(exec_slot_t *self, const outcome_t *outcome);

/* Ends the slot's first task without its having run. */
void exec_slot_refuse(exec_slot_t *self, const worker_batch_t *batch, const char *why);

int64_t executor_grace(const executor_t *self, const Pb__JobSpec *spec);

/* For no task yet. False if the manager gave none. */
bool executor_credential(const executor_t *self, const worker_job_t *job, credential_t *credential,
                         curve_key_t *ticket_secret);

/* task_end.c */

/* The slot's first task has ended. */
void exec_slot_end_task(exec_slot_t *self, const worker_job_t *job, uint32_t task,
                        const outcome_t *outcome, uint64_t exec_id);
void executor_forget_free_retries(executor_t *self, uint64_t job);

/* claim.c */

/* Just before a process is started. If it is false, the slot is advanced again soon. */
bool claim_take(exec_slot_t *slot, const worker_batch_t *batch);
void claim_release(exec_slot_t *slot);

/* Adds NAME=VALUE for what it has, each with its NUL. */
void claim_export(const exec_slot_t *slot, bytes_t *env);

/* commands.c */

void commands_add(exec_slot_t *self, const worker_batch_t *batch);
void commands_advance(exec_slot_t *self);
void commands_stop(exec_slot_t *self, bool with_grace);
void commands_on_ended(exec_slot_t *self, const outcome_t *outcome);

/* That many after the first will not be started. */
void commands_on_skipped(exec_slot_t *self, uint32_t count);

/* guardian_link.c */

void guardian_link_init(exec_slot_t *slot);
void guardian_link_close(exec_slot_t *slot);

/* Starts a guardian if there is none. */
bool guardian_link_open(exec_slot_t *slot, fault_t *fault);

/* Has the guardian run the batch's first task or, given a runner's descriptors, that. */
void guardian_link_put_run(exec_slot_t *slot, const worker_batch_t *batch, uint64_t exec_id,
                           const int *runner_fds);
void guardian_link_flush(exec_slot_t *slot);
void guardian_link_send(exec_slot_t *slot, guardian_frame_t kind, const void *data, size_t size);

/* Adds what to do, where errno tells of a limit. Is false. */
bool exec_slot_fault(fault_t *fault, const char *what);

/* Of the batch's first task. */
static inline upload_source_t batch_source(const worker_batch_t *batch, uint64_t exec_id)
{
    const worker_job_t *job = batch->job;

    return (upload_source_t){
        exec_id,        job->database,        job->id, batch->first, batch->attempt,
        job->owner->id, batch->terms.holdable};
}
