/* libjm: being a runner. It is part of jm.h.
 * The program that jm_spec_runner names calls jm_serve. docs/runners.md is the guide. */
#ifndef JM_RUNNER_H
#define JM_RUNNER_H

/* Whether a worker started this process, so that one program can be both client and runner. */
bool jm_is_runner(void);

typedef struct jm_runner jm_runner_t;

/* The value of a task that this one waited for. A large one is a private mapping. */
typedef struct {
    uint32_t task;
    bool elsewhere; /* there was no room for it: read it from the job, as any result */
    jm_bytes_t value;
} jm_input_t;

/* The item is good until the task has its result, and the job's data until the job's end. Either
 * may be written to, and is not aligned. A large one is a private mapping of the file named. */
typedef struct {
    jm_job_t job;
    uint32_t task, attempt; /* 0 outside a task */
    uint32_t seed;          /* what JM_SEED is to a command */
    jm_bytes_t item, job_data;
    const char *item_file, *job_data_file; /* NULL for a small one */
    const jm_input_t *inputs;              /* in the order that its parents were named */
    size_t input_count;
    uint32_t rank, size; /* in a job that runs together, from 0; else both are 0 */
} jm_call_t;

typedef void jm_function_t(const jm_call_t *call, void *context);

/* All but `function` may be NULL. When job_start fails, each of the job's tasks here fails so. */
typedef struct {
    jm_function_t *function;
    jm_function_t *job_start, *job_end;
    jm_function_t *task_start, *task_finish;
    void *context;
} jm_service_t;

/* Runs tasks until the worker has no more use for this process. */
jm_status_t jm_serve(const jm_service_t *service);

/* Within jm_serve. Adds a copy of the bytes to the task's value. */
void jm_return(const jm_call_t *call, const void *data, size_t size);

/* The task fails with this error, as JM_RAISED. */
void jm_raise(const jm_call_t *call, const char *error);

/* This host cannot run the job: the task goes to another, and no retry is used. */
void jm_unfit(const jm_call_t *call, const char *why);

/* A blob of the task's own job or, with a task, a value that was too long to come with its result.
 */
typedef struct {
    jm_job_t job; /* 0 for its own; or one that its own waits for */
    uint32_t task, attempt;
    jm_blob_t blob;
} jm_stored_t;

/* Within a task: has the worker fetch them, side by side, unless it has them. Each comes as a
 * private, writable mapping, which lasts until jm_unmap. */
jm_status_t jm_map_stored(const jm_stored_t *stored, size_t count, jm_bytes_t *mappings);
void jm_unmap(jm_bytes_t mapping);

/* The loop under jm_serve, for another language's runner. */

typedef enum {
    JM_RUNNER_DONE, /* the process should exit */
    JM_RUNNER_JOB_START,
    JM_RUNNER_TASK, /* answer it before asking for the next */
    JM_RUNNER_JOB_END,
} jm_runner_event_t;

typedef enum {
    JM_ANSWER_VALUE,
    JM_ANSWER_ERROR, /* the parts are the error */
    JM_ANSWER_UNFIT, /* as jm_unfit */
} jm_answer_t;

jm_status_t jm_runner_open(jm_runner_t **runner);

/* Each task starts with the directory, variables, umask, files and child processes that its job's
 * start left, and each job with those that the runner had when it was opened.
 *
 * A dedicated runner has a command that only one program's jobs use. What a job's start leaves
 * then lasts into later jobs. And since its globals may count on the processes that a task left, it
 * is replaced when those have been killed. */
void jm_runner_dedicate(jm_runner_t *runner);

/* Within a task: it is this process's last, and the worker starts another for the rest. */
void jm_runner_retire(jm_runner_t *runner);

/* Within a task: the later tasks of its job get this variable as it is now, or keep this child. */
void jm_runner_keep_variable(jm_runner_t *runner, const char *name);
void jm_runner_keep_child(jm_runner_t *runner, int pid);

/* The same for all of its variables and children, its directory and its umask. */
void jm_runner_keep_all(jm_runner_t *runner);

/* Takes that input's mapping out of the call, to jm_unmap, or makes another if it has been taken.
 * An input that is not mapped gives no data. */
jm_status_t jm_runner_take_input(jm_runner_t *runner, size_t index, jm_bytes_t *mapping);

/* Waits for the next event. The call stays at one address for the runner's whole life. */
jm_status_t jm_runner_next(jm_runner_t *runner, jm_runner_event_t *event, const jm_call_t **call);

/* The value is the parts joined, sent from where they lie. `note`, which may be NULL, says for
 * people why it did not succeed. It flushes C's streams; flush any other buffer first. */
jm_status_t jm_runner_answer(jm_runner_t *runner, jm_answer_t answer, const jm_bytes_t *parts,
                             size_t count, const char *note);
void jm_runner_close(jm_runner_t *runner);

#endif
