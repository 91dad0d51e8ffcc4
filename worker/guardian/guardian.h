/* A slot's guardian: a small process that starts the slot's tasks and keeps what they write. It is
 * the subreaper of all that they start, and outlives a killed workerd to end them. */
#pragma once

#include "common/task/task_launch.h"
#include "worker/files/capture.h"
#include "worker/guardian/files/deleter.h"
#include "worker/guardian/files/recent_results.h"
#include "worker/guardian/files/runner_files.h"
#include "worker/guardian/guardian_protocol.h"
#include "worker/guardian/sandbox/account.h"
#include "worker/guardian/sandbox/allowance.h"
#include "worker/guardian/sandbox/folder_moves.h"
#include "worker/guardian/sandbox/job_software.h"
#include "worker/guardian/sandbox/overlay.h"
#include "worker/guardian/sandbox/sandbox.h"
#include "worker/guardian/tunnels/request.h"
#include "worker/host/oom.h"

typedef struct {
    arena_t arena;
    guardian_job_t ids;
    const Pb__JobSpec *spec;
    const Pb__Owner *owner;
    const Pb__Assign *assign; /* as in worker_job_t */
    bool uses_gpus;
    bool admitted; /* the rest is filled in, and an in-place job's directory is here */
    account_t account;
    digest_t scratch_key;
    char **base_env;
} guarded_job_t;

typedef struct {
    guardian_run_t run;
    uint8_t *item;
    size_t item_size;
} queued_run_t;

/* Of the attempt whose files are being put in place. */
typedef struct {
    uint64_t exec_id;
    uint32_t task;     /* 0 for a runner's start-up */
    uint32_t *parents; /* those of its own job that have result files */
    size_t parent_count;
    bool waiting, suspended, stopped;
    bool has_turn;   /* at a cache entry, which other slots may be waiting for */
    bool lacks_link; /* this machine has no network filesystem that one of its links leads to */
} preparation_t;

struct task_setting;

typedef struct checkpoint checkpoint_t;

typedef struct guardian {
    frames_t frames;
    VECTOR(queued_run_t) queue;       /* of the same job, behind the task that runs */
    VECTOR(tunnel_request_t) tunnels; /* that wait for the task to run */
    int signals;
    bool orphaned; /* workerd is gone */

    arena_t arena;
    guardian_setup_t setup;
    const char *worker, *state, *spool, *cache, *scratch;
    const char *cgroup; /* NULL for none */
    VECTOR(char *) env, show;

    guarded_job_t job;
    preparation_t preparation;
    struct scratch *kept[2]; /* for later tasks; the one last used is first */
    guardian_resumes_t resumes;
    checkpoint_t *checkpoint; /* of the task that runs, or NULL */
    uint32_t saves;           /* that it has begun, of any task */
    overlay_kind_t overlays;
    recent_results_t recent;
    sandbox_t sandbox;
    job_software_t software;
    allowance_t allowance;
    deleter_t deleter;
    capture_t capture;
    oom_watch_t oom;
} guardian_t;

/* run_queue.c: takes the orders that mean the same whatever it is doing, and ignores the rest. */
void guardian_keep_order(guardian_t *self, frame_t *frame);

/* Gives back all that is queued. */
void guardian_skip_queue(guardian_t *self);
void guardian_drop_tunnels(guardian_t *self);

/* attempt.c: runs one task or runner, from its workspace to its GUARDIAN_ENDED. */
void attempt_run(guardian_t *guardian, const guardian_run_t *run, frame_t *rest);

/* supervise.c: watches the process until it and all its descendants are gone, and says how it
 * ended. `pipes` are its stdout and stderr, or -1, and `files` is NULL but for a shipped runner.
 * `outcome->ended` comes in as when it began. */
void supervise(guardian_t *guardian, const guardian_run_t *run, pid_t pid, const int pipes[2],
               runner_files_t *files, const folder_moves_t *moves, struct task_setting *setting,
               outcome_t *outcome);
