/* The frames between workerd and a task runner. docs/runners.md gives the rules. */
#pragma once

#include "common/base/frames.h"
#include "common/config/keys.h"
#include "common/files/merkle.h"

#define RUNNER_PROTOCOL_VERSION 1
#define RUNNER_VARIABLE "JM_RUNNER"               /* holds the worker's version of this protocol */
#define RUNNER_FILES_VARIABLE "JM_RUNNER_FILES"   /* set if the job is shipped */
#define RUNNER_FOLDER_VARIABLE "JM_RUNNER_FOLDER" /* the runner's own, for as long as it lives */
#define RUNNER_ORDERS_FD 3
#define RUNNER_RESULTS_FD 4

/* Only if the job is shipped. */
#define RUNNER_FILES_FD 5   /* a socket to the guardian */
#define RUNNER_CHANGES_FD 6 /* readable once anything in the directory has changed */

typedef enum {
    /* Orders. */
    RUNNER_DATA = 1,      /* the bytes of one item of the next job's data */
    RUNNER_DATA_FILE = 2, /* the same, as the path of a file, with its NUL */
    RUNNER_JOB = 3,       /* runner_job_t, and the job's credential with its NUL */
    RUNNER_TASKS = 4,     /* runner_tasks_t, a uint32_t size for each task, and their items */
    RUNNER_JOB_END = 5,
    RUNNER_VALUE_SOCKET = 6, /* comes with a socket, for answers about large values */

    /* Results. */
    RUNNER_READY = 16,   /* uint32_t version */
    RUNNER_VALUE = 17,   /* an early part of the next result's value */
    RUNNER_NOTE = 18,    /* why the next result is not a success, in words */
    RUNNER_RESULT = 19,  /* runner_result_t, and the value or its last part */
    RUNNER_SKIPPED = 20, /* uint64_t batch: the rest of it was not started */
    RUNNER_FILES = 21,   /* a part of the next result's files: see proto/files.proto */
    RUNNER_LAST = 22,    /* it will start no more tasks, and is to be replaced */

    /* In place of RUNNER_VALUE. */
    RUNNER_VALUE_OPEN = 23,    /* asks for a file, which comes with uint32_t flags, or does not */
    RUNNER_VALUE_WRITTEN = 24, /* runner_written_t, and the hash of each piece of that file */

    /* A request for what the running task needs, and its two answers. */
    RUNNER_FETCH = 25,       /* a runner_file_t for each file */
    RUNNER_FETCHED = 26,     /* the path of each, with its NUL */
    RUNNER_NOT_FETCHED = 27, /* why not, in words, with a NUL */

    /* Requests about the directory, each with a uint32_t task or 0, and their one answer. */
    RUNNER_PREPARE = 32,     /* for that task; its parents that have files follow, as uint32_t */
    RUNNER_RESET = 33,       /* the same, without what was kept */
    RUNNER_KEEP = 34,        /* later tasks start with what has been made since */
    RUNNER_COLLECT = 35,     /* what has been made since is the next result's files */
    RUNNER_FILES_STATE = 36, /* uint32_t flags */
} runner_frame_t;

enum {
    RUNNER_UNPREPARED = 1 << 0,    /* the next task needs a RUNNER_PREPARE */
    RUNNER_UNWATCHED = 1 << 1,     /* RUNNER_CHANGES_FD may miss a change */
    RUNNER_HOLDS_REMOVED = 1 << 2, /* the runner has a file open that was taken away */
};

typedef struct {
    uint64_t id, seed;
    curve_key_t ticket_secret;
} runner_job_t;

enum {
    RUNNER_FIRST_IS_DUE = 1 << 0, /* the first task runs whatever the time */
    RUNNER_ITEM_FILES = 1 << 1,   /* each item is the path of a file, with its NUL */
    RUNNER_WITH_INPUTS = 1 << 2,  /* sizes and bytes follow again: see common/task/task_inputs.h */
};

/* Times are microseconds of CLOCK_MONOTONIC. */
typedef struct {
    uint64_t batch;
    int64_t start_by;
    uint32_t first, count, attempt, flags;
    uint32_t together, unused;
} runner_tasks_t;

enum {
    RUNNER_WRITE_BACK = 1 << 0, /* the file will be synced where it is, so start on that */
};

/* As in common/files/file_hashes.h. */
typedef struct {
    uint64_t size, checksum;
} runner_written_t;

#define RUNNER_FETCH_LIMIT 64U /* files in one request */

/* A stored stream, or with task 0 a blob. */
typedef struct {
    uint64_t job;
    uint32_t task, attempt, stream, unused;
    digest_t digest;
} runner_file_t;

typedef enum {
    RUNNER_SUCCEEDED = 0,
    RUNNER_RAISED = 1,
    RUNNER_UNFIT = 2, /* this host cannot run the job, and none of the task ran */
} runner_status_t;

typedef struct {
    uint32_t task, status;
    int64_t started, ended;
    uint64_t cpu_time, peak_memory; /* 0 if not measured */
} runner_result_t;
