/* Between workerd and a slot's guardian, which are always the same build. This is all that
 * the rest of workerd knows of worker/guardian. */
#pragma once

#include "common/base/frames.h"
#include "common/task/checkpoint.h"
#include "common/task/outcomes.h"
#include "worker/files/cache_folder.h"

#define GUARDIAN_NAME "jm-guardian" /* unlike workerd's, so that `pkill workerd` spares it */
#define GUARDIAN_SOCKET_FD 3
#define GUARDIAN_LOCK_FD 4
#define GUARDIAN_LOCK_FILE "tasks.lock" /* in the state folder */
#define GUARDIAN_MEMORY (4 * MIB)       /* it is in its tasks' cgroup */
#define GUARDIAN_USAGE_FILE "usage"     /* in the state folder: see allowance.h */

/* The note of a HOST_FAULT whose cause the guardian has put right. */
#define INPUT_DAMAGED_WORDS "the worker's copy of an input was damaged while the task ran"

/* What workerd runs when it is started under GUARDIAN_NAME. */
int guardian_main(void);

typedef enum {
    /* To the guardian. */
    GUARDIAN_SETUP,  /* guardian_setup_t, and texts */
    GUARDIAN_JOB,    /* guardian_job_t, and its Pb__Assign */
    GUARDIAN_RUN,    /* guardian_run_t, and the item; commands of one job may queue */
    GUARDIAN_STOP,   /* guardian_stop_t */
    GUARDIAN_SERVES, /* guardian_job_t: the job that its shipped runner goes on to */
    GUARDIAN_SUSPEND,
    GUARDIAN_RESUME,
    GUARDIAN_TUNNEL,  /* comes with a socket, for the frames of tunnel_frame_t */
    GUARDIAN_FETCHED, /* the exec id that needed entries and, if they cannot be had, why not */
    GUARDIAN_RESUMES, /* guardian_resumes_t, before each task of a job that checkpoints */
    GUARDIAN_STORED,  /* guardian_stored_t */

    /* From it. */
    GUARDIAN_GREW,    /* guardian_grew_t */
    GUARDIAN_SKIPPED, /* uint32_t: that many queued behind the task that runs will not start */
    GUARDIAN_NEEDS,   /* guardian_needs_t, and each cache_entry_t to have in the cache */
    GUARDIAN_CACHED, /* uint64_t: it has added that many bytes to the cache, or let go of entries */
    GUARDIAN_SAVED,  /* guardian_saved_t, and any patch_step_t that make it from the earlier one */
    GUARDIAN_ECHO,   /* an exec id, to come back as GUARDIAN_FETCHED */
    GUARDIAN_ENDED,  /* guardian_ended_t, and the streams that are not stored */
} guardian_frame_t;

/* The texts that follow, each with its NUL, are the worker's name, its state, spool, cache and
 * scratch folders, the slot's cgroup or "", the folders to show, and then any NAME=VALUE for all
 * tasks. */
typedef struct {
    uint64_t open_files; /* the soft limit that workerd was started with */
    uint32_t first_private_uid;
    uint32_t shared;
    uint32_t slot;
    uint32_t isolates; /* tasks get temporary folders of their own, and private uids see no homes */
    uint64_t show_count;
    uint64_t scratch_size, sampled_memory; /* for guardians to keep all tasks within; 0 for none */
    uint64_t no_tunnels;
} guardian_setup_t;

typedef struct {
    uint64_t id, database;
    uint64_t serial; /* as in worker_job_t: new when what the job comes after is made again */
} guardian_job_t;

/* Task 0 is a runner. It comes with descriptors, to become its 1 to 4. */
typedef struct {
    uint64_t exec_id;
    int64_t start_by; /* skipped if it is still queued behind another then */
    int64_t grace, timeout;
    uint32_t task, attempt;
    uint64_t together; /* it is a member of a group */
    size_t env_size;   /* of the NAME=VALUE, each with its NUL, that come before the item */
} guardian_run_t;

/* Ignored unless that one is running. */
typedef struct {
    uint64_t exec_id;
    int64_t grace;
    uint64_t timed_out; /* a runner's task has, so it gives its files */
} guardian_stop_t;

typedef struct {
    uint64_t stream, size;
    digest_t digest;
} guardian_grew_t;

typedef struct {
    uint64_t exec_id;
    cache_client_t client;
} guardian_needs_t;

typedef struct {
    uint32_t task, attempt;
    save_t from;
    int64_t closes_at; /* the worker; 0 for never */
} guardian_resumes_t;

/* The file is in the spool, under that exec id. */
typedef struct {
    uint64_t exec_id, task;
    save_t save, earlier;
    digest_t digest;
} guardian_saved_t;

typedef struct {
    Pb__Stream stream;
    uint32_t failed;
} guardian_stored_t;

/* Sent once the last of the task's processes is gone. */
typedef struct {
    uint64_t ended, duration, cpu_time, peak_memory;
    uint64_t sizes[STREAM_COUNT];
    uint32_t reason, code;
    uint64_t stored; /* bit S: stream S is in the spool */
    digest_t digests[STREAM_COUNT];
} guardian_ended_t;

typedef enum {
    /* To the guardian. */
    TUNNEL_REQUEST, /* guardian_tunnel_t, and its Pb__TunnelOpen */
    TUNNEL_INPUT_ENDED,

    /* From it. */
    TUNNEL_READY, /* comes with the descriptors */
    TUNNEL_EXIT,  /* uint32_t: a status, and then any words for a failure and a NUL */
} tunnel_frame_t;

typedef struct {
    uint64_t exec_id;
    uint32_t rows, columns;
} guardian_tunnel_t;
