/* libjm: submit jobs to a jobmanager cluster, and get their results. docs/c.md is the guide.
 *
 * A jm_t may be used from several threads at once, and in a child after fork(). Any other handle is
 * for one thread at a time, in the process that made it, and is released before its jm_t.
 * The library never prints and sets no signal handler. Times are seconds; tasks count from 1. */
#ifndef JM_H
#define JM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* ---------------------------------------------------------------- errors */

/* The values are the exit statuses of jm. */
typedef enum {
    JM_OK = 0,
    JM_FAILED = 1,  /* on this machine, as with a full disk */
    JM_INVALID = 2, /* wrong input, past a limit, or no such job */
    JM_REFUSED = 3, /* the manager is unreachable, or it refused */
    JM_TIMEOUT = 4,
    JM_INTERRUPTED = 130,
} jm_status_t;

/* This thread's latest error, for a person: what failed and what to do. */
const char *jm_error(void);

/* The same for a program: "unreachable", "wrong-manager", "unknown-key", "revoked", "version",
 * "disk-full", "not-found", "forbidden", "name-taken", "restored", "usage", or "" for anything
 * else. */
const char *jm_error_cause(void);

const char *jm_version(void);

/* As a timeout. */
#define JM_FOREVER (-1.0)

typedef struct {
    const void *data;
    size_t size;
} jm_bytes_t;

/* ---------------------------------------------------------------- the cluster */

typedef struct jm jm_t;
typedef uint64_t jm_job_t;

enum {
    JM_NO_START = 1, /* a personal cluster that is not running is unreachable, and is not started */
};

/* `profile` is a name, a file, or "local" for the personal cluster. NULL means $JM_PROFILE, else
 * the default profile, else the personal cluster; in a lab cluster's task the last is replaced by
 * jm_connect_as_task. Nothing is contacted until it is needed. If the
 * first request cannot reach the manager it fails promptly. After that, calls ride through a
 * restart of the manager: those with a timeout until it passes, and the others for a minute. */
jm_status_t jm_connect(const char *profile, unsigned flags, jm_t **jm);
void jm_disconnect(jm_t *jm);

/* Whether this is a command that a worker started, or a runner within a task. */
bool jm_is_task(void);

/* Connects with the running task's own credential, which needs no profile. It is good until the
 * attempt ends, for what docs/messages.md lists. `job` and `task` may be NULL. */
jm_status_t jm_connect_as_task(jm_t **jm, jm_job_t *job, uint32_t *task);

/* Any of these may be NULL. They run on the thread that is inside a call. */
typedef struct {
    /* Asked ten times a second during a long call; true ends the call with JM_INTERRUPTED. */
    bool (*interrupted)(void *context);
    /* A line worth showing: files attached by themselves, the manager lost or found again. */
    void (*notice)(void *context, const char *text);
    void *context;
} jm_hooks_t;

/* Before the handle is shared between threads. */
void jm_set_hooks(jm_t *jm, const jm_hooks_t *hooks);

/* One more hook, with the same context. During a long transfer it gets, ten times a second, a line
 * to show in place of the last, and then NULL. Without it a notice gets that line now and then. */
void jm_set_progress_hook(jm_t *jm, void (*hook)(void *context, const char *line));

bool jm_is_personal(const jm_t *jm);

/* ---------------------------------------------------------------- making a job */

typedef struct jm_spec jm_spec_t;

typedef struct {
    const char *name;       /* as the flag, without its dashes: "max-fails" */
    const char *value_name; /* NULL for a switch */
    const char *help;
    bool repeatable;
} jm_option_t;

/* The options that jm_spec_set takes, from 0; NULL past the last. */
const jm_option_t *jm_option(size_t index);

jm_spec_t *jm_spec_new(void);
void jm_spec_free(jm_spec_t *spec);

/* Sets an option from text: ("retries", "3"), ("timeout", "2h"), ("array", "0-90:10"),
 * ("grid", "lr=0.1,0.01"). A switch ("shell", "hold") takes NULL, "true" or "false". An underscore
 * in a name is a dash. The profile's defaults apply to the options that were not set. */
jm_status_t jm_spec_set(jm_spec_t *spec, const char *name, const char *value);

/* The argument list, ending with NULL. With "shell", the words are joined into one script. */
jm_status_t jm_spec_command(jm_spec_t *spec, const char *const *argv);

/* Says that tasks come from rows, and names the placeholders that a row fills; "" is {}. */
jm_status_t jm_spec_columns(jm_spec_t *spec, const char *const *names, size_t count);

/* Adds a task, with one value for each column. Memory stays flat: long lists wait in a file. */
jm_status_t jm_spec_add_row(jm_spec_t *spec, const char *const *values);

/* Adds a list, as the option "grid" does, but of any words. A task is made for each combination. */
jm_status_t jm_spec_list(jm_spec_t *spec, const char *name, const char *const *words, size_t count);

/* The new job takes the id of this one of the caller's, which has no tasks and goes. So a program
 * can show a job's id before it knows the job's options. 0 replaces none. */
void jm_spec_replace(jm_spec_t *spec, jm_job_t job);

/* Its tasks may add tasks to this open job, which is closed when the new job succeeds, and stopped
 * if it fails. */
void jm_spec_feeds(jm_spec_t *spec, jm_job_t job);

/* Its tasks mostly wait for others, so they run beside a worker's slots and take none. What the
 * profile's defaults ask for real work does not apply: resources, a timeout and the like. */
void jm_spec_slotless(jm_spec_t *spec);

/* In its group it takes its turn in the queue, and no weighted share of the slots. */
void jm_spec_in_order(jm_spec_t *spec);

/* The job never runs: the manager only keeps its command, options and files. */
void jm_spec_template(jm_spec_t *spec);

/* Jobs with the same name, command and these bytes share what is learnt of their run times. A
 * function job shares nothing until it is given bytes that tell its function from others. */
void jm_spec_kind(jm_spec_t *spec, const void *data, size_t size);

/* For a function job with "reuse". Without it, all of the job data and of each item count as
 * inputs, and so does each task's number. */
typedef struct {
    jm_bytes_t job_data; /* counts in place of the job data */
    bool reads_number;   /* the function may look at its task's number or its parents' */
    const jm_bytes_t
        *noise; /* up to 8 random strings that do not count where they are in an item */
    size_t noise_count;
} jm_runner_inputs_t;

void jm_spec_runner_inputs(jm_spec_t *spec, const jm_runner_inputs_t *inputs);

typedef struct {
    uint32_t tasks, cpus;
    uint32_t max_workers; /* 0 for no limit */
    double expected_time; /* 0 if none was given */
    bool held, dry_run;
} jm_outline_t;

/* Checks that the options go together, and says what the job would be. It contacts nothing. */
jm_status_t jm_spec_outline(const jm_spec_t *spec, jm_outline_t *outline);

/* Returns once the whole job is on the manager's disk. It never leaves part of a job. */
jm_status_t jm_submit(jm_t *jm, const jm_spec_t *spec, jm_job_t *job);

/* Shows a job of commands, and contacts nothing. `command` gets each task's, quoted for a shell,
 * until it gives false; the notice hook gets what would travel. jm_submit refuses a spec with
 * "dry-run". With "reuse" it asks the manager, and leaves out the tasks that would not run. */
jm_status_t jm_dry_run(jm_t *jm, const jm_spec_t *spec,
                       bool (*command)(void *context, const char *text), void *context);

/* Gives `visit` each file or folder that "exclude" and .jmignore keep out of the attached folders
 * as they are now. It contacts nothing. */
jm_status_t jm_spec_left_out(jm_t *jm, const jm_spec_t *spec,
                             void (*visit)(void *context, const char *path), void *context);

/* For each spec, how long the manager has learnt that a task takes at speed 1, or 0. */
jm_status_t jm_estimate(jm_t *jm, const jm_spec_t *const *specs, size_t count, double *seconds);

/* ---------------------------------------------------------------- function jobs
 * A function job's command starts a runner, which stays alive and takes one item after another. */

/* In place of jm_spec_command. */
jm_status_t jm_spec_runner(jm_spec_t *spec, const char *const *argv);

/* Bytes that each runner gets once, before the job's first task. They are copied. */
void jm_spec_job_data(jm_spec_t *spec, const void *data, size_t size);

/* Says that the job data holds this text of the file at that absolute path. Once JM_REFRESH has
 * found such files changed, runners get them behind the job data, each as "SIZE PATH", a NUL and
 * its bytes. $JM_RENEWED then starts with the offset of the first. */
void jm_spec_code(jm_spec_t *spec, const char *path, const void *text, size_t size);

typedef struct jm_feed jm_feed_t;

enum {
    /* Tasks run as they are added. Otherwise the job appears, whole, at jm_feed_finish. */
    JM_FEED_OPEN = 1,
    /* The manager destroys the job once its program has been gone for the client lease. */
    JM_FEED_EPHEMERAL = 2,
};

/* Makes a job to add items to: a function job, or one of commands with columns and no rows. The
 * spec may then be freed. With JM_FEED_OPEN and no jm_feed_finish, the job stays open for others.
 */
jm_status_t jm_feed_open(jm_t *jm, const jm_spec_t *spec, unsigned flags, jm_feed_t **feed);

enum {
    /* This feed alone fills the job, and gives the same items from the start each time that it is
     * run. Those that the job has already are passed over, so each counts once through any crash.
     */
    JM_FEED_RESUME = 4,
};

/* Adds to a job that exists. To a task's connection, 0 is the job that its own feeds, or else its
 * own. Without JM_FEED_RESUME the tasks go at the end, and a batch that an earlier attempt of the
 * same task added is not added again. */
jm_status_t jm_feed_join(jm_t *jm, jm_job_t job, unsigned flags, jm_feed_t **feed);
jm_job_t jm_feed_job(const jm_feed_t *feed);

/* How many tasks it has taken, also after an error. */
uint32_t jm_feed_count(const jm_feed_t *feed);

/* Adds a task for each item, of any size. They are sent in batches, and at the latest by a flush.
 */
jm_status_t jm_feed_add(jm_feed_t *feed, const jm_bytes_t *items, size_t count);

/* Adds one task, whose item is the parts joined. A large one is sent from where it lies. */
jm_status_t jm_feed_add_parts(jm_feed_t *feed, const jm_bytes_t *parts, size_t count);

/* For a job of commands: its placeholders, where "" is {}, and a task with a value for each. */
const char *const *jm_feed_columns(const jm_feed_t *feed, size_t *count);
jm_status_t jm_feed_add_row(jm_feed_t *feed, const char *const *values);

/* The next task that is added waits until these earlier tasks of the job have succeeded, and is
 * skipped if one has not. A function gets their values, as jm_call_t.inputs. */
jm_status_t jm_feed_after(jm_feed_t *feed, const uint32_t *tasks, size_t count);

/* The tasks that are added from now on have this timeout and these retries in place of the job's.
 * A negative one leaves the job's. */
jm_status_t jm_feed_override(jm_feed_t *feed, double timeout, int retries);

/* Sends what was added if that needs no wait, and says whether it did. Only a flush or a finish
 * tells that it arrived, and sends it again if it did not. */
bool jm_feed_push(jm_feed_t *feed);

/* The same, and sends again what a crash has lost. True until the manager has answered for all. */
bool jm_feed_poll(jm_feed_t *feed);

/* Returns once all that was added is on the manager's disk. */
jm_status_t jm_feed_flush(jm_feed_t *feed);

/* The same, and the job takes no more tasks, so it can end. */
jm_status_t jm_feed_finish(jm_feed_t *feed);

/* One brief try to destroy an ephemeral job, which the manager otherwise does later by itself. */
void jm_abandon(jm_t *jm, jm_job_t job);

/* A job that had not yet appeared is destroyed. */
void jm_feed_close(jm_feed_t *feed);

/* Bytes that many of a job's tasks use, named by their hash. An item holds just the name, and its
 * task gets them with jm_map_stored. */
typedef struct {
    unsigned char hash[32];
} jm_blob_t;

jm_blob_t jm_blob_name(const jm_bytes_t *parts, size_t count);

/* Gives the job the parts, joined, before the tasks that use them. They are not sent if any job of
 * the caller's has them. */
jm_status_t jm_blob_put(jm_t *jm, jm_job_t job, const jm_blob_t *blob, const jm_bytes_t *parts,
                        size_t count);

/* The same without the bytes, for a blob of over 256 KiB that a job of the caller's has. */
jm_status_t jm_blob_link(jm_t *jm, jm_job_t job, const jm_blob_t *blob, uint64_t size);

/* Reads back what a function job was given. The bytes are good until the next call. */
typedef struct jm_inputs jm_inputs_t;

jm_status_t jm_inputs_open(jm_t *jm, jm_job_t job, jm_inputs_t **inputs);
jm_status_t jm_inputs_job_data(jm_inputs_t *inputs, jm_bytes_t *data);

/* Quick for rising tasks; `last` is the highest that may follow. */
jm_status_t jm_inputs_item(jm_inputs_t *inputs, uint32_t task, uint32_t last, jm_bytes_t *item);
void jm_inputs_close(jm_inputs_t *inputs);

/* ---------------------------------------------------------------- being a runner
 * The program that jm_spec_runner names calls jm_serve. docs/runners.md is the guide. */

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

/* ---------------------------------------------------------------- decompose, compute, reduce
 * Three jobs. One task cuts the work into pieces, a task computes each piece, and one task folds
 * their results as they come. The first and last take no slot. docs/dcr.md is the guide. */

typedef struct {
    /* What the decompose and the reduce task run; jm_dcr_stage tells them apart. Functions are
     * given the item, in the compute job's runner. */
    const char *const *command;
    jm_bytes_t item;
    bool commutative; /* results may be folded in any order */
    uint32_t backlog; /* how many pieces may wait for a slot; 0 for 10,000 */
} jm_dcr_t;

typedef struct {
    jm_job_t decompose, compute, reduce; /* the answer is the result of reduce's one task */
} jm_dcr_jobs_t;

/* `compute` is a runner, or a command in which {} will be the piece. The other two jobs share its
 * files, variables, place, group and what it waits for. It leaves all three jobs or none. */
jm_status_t jm_dcr_submit(jm_t *jm, const jm_spec_t *compute, const jm_dcr_t *dcr,
                          jm_dcr_jobs_t *jobs);

/* Until reduce has ended; what is left of the other two is then cancelled. `failed` gets 0 if there
 * is an answer, and else the job whose failure is the cause. */
jm_status_t jm_dcr_wait(jm_t *jm, const jm_dcr_jobs_t *jobs, double timeout, jm_job_t *failed);

typedef enum {
    JM_DCR_COMPUTE,
    JM_DCR_DECOMPOSE,
    JM_DCR_REDUCE,
} jm_dcr_stage_t;

/* Which of them this process was started for. */
jm_dcr_stage_t jm_dcr_stage(void);

/* In the decompose task. If that runs again it must give the same pieces in the same order: those
 * that the manager has are then only compared, and a difference is an error. */
typedef struct jm_pieces jm_pieces_t;

jm_status_t jm_pieces_open(jm_pieces_t **pieces);

/* Waits while the backlog is full. A piece is sent within 20 ms, whatever the caller does next. */
jm_status_t jm_pieces_add(jm_pieces_t *pieces, const void *data, size_t size);

/* There are no more. Returns once all are on the manager's disk. */
jm_status_t jm_pieces_finish(jm_pieces_t *pieces);
void jm_pieces_close(jm_pieces_t *pieces);

/* In the reduce task: each piece's value, or a command's stdout, from the first on each attempt. */
typedef struct jm_results jm_results_t;

jm_status_t jm_results_open(jm_results_t **results);

/* Good until the next call; NULL with JM_OK once every piece has been given. A piece or a
 * decomposition that did not succeed is JM_FAILED. May be called again after JM_TIMEOUT. */
jm_status_t jm_results_next(jm_results_t *results, double timeout, const jm_bytes_t **result);
void jm_results_close(jm_results_t *results);

/* Three C functions. Each gets jm_serve's call, and may use jm_return and jm_raise. The item is
 * jm_dcr_t's, or for `compute` the piece. A status other than JM_OK fails the task. */
typedef struct {
    jm_status_t (*decompose)(const jm_call_t *call, jm_pieces_t *pieces, void *context);
    jm_function_t *compute;
    jm_status_t (*reduce)(const jm_call_t *call, jm_results_t *results, void *context);
    void *context;
} jm_dcr_service_t;

/* In place of jm_serve. */
jm_status_t jm_dcr_serve(const jm_dcr_service_t *service);

/* ---------------------------------------------------------------- messages
 * Each job has a mailbox on the manager's disk. docs/messages.md is the guide. */

#define JM_MESSAGE_LIMIT (512U << 20)

/* As `to_task`: for a client alone. It leaves the mailbox once it has been received. */
#define JM_TO_CLIENT UINT32_MAX

typedef struct {
    uint32_t to_task; /* 0 for every task, and for clients */
    uint64_t tag;
    jm_bytes_t data; /* at most JM_MESSAGE_LIMIT bytes */

    /* Set on those that are received; 0 from a client. */
    jm_job_t from_job;
    uint32_t from_task;
} jm_message_t;

/* To `job`, or with a `group` to each of the caller's jobs in it that has not ended. Returns once
 * they are on the manager's disk. One thread's messages arrive once each, and in order. */
jm_status_t jm_send(jm_t *jm, jm_job_t job, const char *group, const jm_message_t *messages,
                    size_t count);

typedef struct jm_outbox jm_outbox_t;

/* As jm_send, but sending does not wait for the disk, and may report an earlier message's refusal.
 * Closing does wait, so do that before the task ends. It frees the outbox, whatever it returns. */
jm_status_t jm_outbox_open(jm_t *jm, jm_job_t job, jm_outbox_t **outbox);
jm_status_t jm_outbox_send(jm_outbox_t *outbox, const jm_message_t *messages, size_t count);
jm_status_t jm_outbox_close(jm_outbox_t *outbox);

typedef struct jm_mailbox jm_mailbox_t;

/* Goes on from where this attempt, or else the job's clients, last left off. */
jm_status_t jm_mailbox_open(jm_t *jm, jm_job_t job, jm_mailbox_t **mailbox);

/* For a task of a job that runs together, if this is its attempt's only mailbox: the other tasks'
 * messages come before they are on the manager's disk. A crash neither loses nor repeats any. */
jm_status_t jm_mailbox_open_early(jm_t *jm, jm_job_t job, jm_mailbox_t **mailbox);

/* The next message, good until the next call; NULL with JM_OK once the job has ended and none is
 * left. The mailbox may be used again after JM_TIMEOUT or JM_INTERRUPTED. */
jm_status_t jm_receive(jm_mailbox_t *mailbox, double timeout, const jm_message_t **message);

/* The same, but the message stays to be received. */
jm_status_t jm_probe(jm_mailbox_t *mailbox, double timeout, const jm_message_t **message);

/* Tells the manager what was received. It frees the mailbox, whatever it returns. */
jm_status_t jm_mailbox_close(jm_mailbox_t *mailbox);

/* ---------------------------------------------------------------- watching and controlling */

/* A job whose name starts so, and that has one "after-end", only tells of that job's end. */
#define JM_NOTIFIER_PREFIX "notify-"

/* An id as text, "last" (which passes over such a job), or the name of one of the caller's jobs. */
jm_status_t jm_find(jm_t *jm, const char *text, jm_job_t *job);

typedef enum {
    JM_JOB_PENDING,
    JM_JOB_QUEUED,
    JM_JOB_RUNNING,
    JM_JOB_FINISHED,
    JM_JOB_FAILED,
    JM_JOB_CANCELLED,
} jm_job_state_t;

typedef struct {
    jm_job_state_t state;
    bool ended; /* a cancelled job has ended only once its processes are gone */
    uint32_t total, waiting, running, succeeded, failed, cancelled, skipped;
    uint32_t reused;   /* of those that succeeded, the ones that took an earlier result */
    double task_time;  /* a recent mean; 0 if unknown */
    double time_left;  /* 0 if unknown */
    char warning[256]; /* why no worker can take it yet; often empty */
} jm_progress_t;

/* Until the job has ended. JM_TIMEOUT fills `progress` too, if the manager has answered; a timeout
 * of 0 only looks. */
jm_status_t jm_wait(jm_t *jm, jm_job_t job, double timeout, jm_progress_t *progress);

typedef enum {
    JM_CANCEL = 1,
    JM_DESTROY,
    JM_HOLD,
    JM_RELEASE,
    JM_PROMOTE, /* by one place */
    JM_DEMOTE,
    JM_TO_FRONT,
    JM_TO_BACK,
    JM_RETRY,     /* the tasks that did not succeed */
    JM_DELIVERED, /* its results are home, so it may expire */
    JM_KEEP = 12, /* an ephemeral job becomes an ordinary one, which stays until it is destroyed */
} jm_action_t;

/* `affected`, which may be NULL, gets the number of tasks cancelled at once or put back. */
jm_status_t jm_control(jm_t *jm, jm_job_t job, jm_action_t action, uint32_t *affected);

/* The same for many jobs, which share commits. It cancels and destroys from the last to the first.
 * A refusal stops no other, and the first is returned. */
jm_status_t jm_control_all(jm_t *jm, const jm_job_t *jobs, size_t count, jm_action_t action);

enum {
    JM_REFRESH = 1 << 0, /* take the attached files and the environment again, as they are now */
};

/* Comes before JM_RETRY. Attempts that start from now on have the options that are set in
 * `changes`, which may be NULL. A notice says if the files or the environment have changed.
 * The process is in each job's directory while its files are looked at. */
jm_status_t jm_revise(jm_t *jm, const jm_job_t *jobs, size_t count, const jm_spec_t *changes,
                      unsigned flags);

/* Whether jm_revise takes the job option of that name. */
bool jm_option_may_change(const char *name);

/* Cancels some tasks; the job goes on. */
jm_status_t jm_cancel_tasks(jm_t *jm, jm_job_t job, uint32_t first, uint32_t last);

typedef struct {
    uint32_t first, last;
} jm_range_t;

/* Cancels those of the tasks that no worker holds, and gives them as ranges to free(). */
jm_status_t jm_withdraw(jm_t *jm, jm_job_t job, uint32_t first, uint32_t last,
                        jm_range_t **withdrawn, size_t *count);

/* No client will read these tasks' values, and no later task will wait for them. */
jm_status_t jm_free_values(jm_t *jm, jm_job_t job, const uint32_t *tasks, size_t count);

jm_status_t jm_pause_queue(jm_t *jm, bool paused);

typedef enum {
    JM_WORKER_DRAIN = 1,
    JM_WORKER_RESUME,
    JM_WORKER_RESTART,
    JM_WORKER_STOP,
    JM_WORKER_FORGET,
} jm_worker_action_t;

jm_status_t jm_control_worker(jm_t *jm, const char *name, jm_worker_action_t action, bool now);

/* ---------------------------------------------------------------- listing jobs */

typedef struct {
    jm_job_t id;
    const char *name, *user, *group;           /* the last is "" for none */
    double submitted_at, started_at, ended_at; /* 0 if it has not */
    jm_progress_t progress;                    /* with no warning */
} jm_listed_t;

enum {
    JM_JOBS_UNENDED = 1,
    JM_JOBS_TEMPLATES = 2, /* the caller's templates, in place of jobs */
};

typedef struct jm_jobs jm_jobs_t;

/* Reads everyone's jobs in queue order, in flat memory; with a `group`, the caller's jobs of it.
 * A job that is promoted or demoted between two pages may come twice, or not at all. */
jm_status_t jm_jobs_open(jm_t *jm, unsigned flags, const char *group, jm_jobs_t **jobs);

/* The next page, good until the next call; a count of 0 with JM_OK is the end. After an error, only
 * close it. */
jm_status_t jm_jobs_next(jm_jobs_t *jobs, const jm_listed_t **page, size_t *count);

/* One of that page as jm_report_jobs gives it, on one line. Good until the next call. */
const char *jm_jobs_json(jm_jobs_t *jobs, const jm_listed_t *job);

/* The bytes that one of that page takes on the manager, with all of each file that it shares. */
uint64_t jm_jobs_disk(const jm_jobs_t *jobs, const jm_listed_t *job);
void jm_jobs_close(jm_jobs_t *jobs);

/* All zeroes is every job of the caller's that has ended. */
typedef struct {
    const char *user; /* for admins, like the next */
    bool all_users;
    unsigned states;   /* 1 << jm_job_state_t for each, in place of all that have ended */
    double older_than; /* seconds since its end or, if it has not ended, its submission */
    bool dry_run;

    /* Called for each job, as it was; may be NULL. */
    void (*visit)(void *context, const jm_listed_t *job, uint64_t disk);
    void *context;
} jm_job_filter_t;

typedef struct {
    uint64_t destroyed;
    uint64_t needed;    /* left, since a job that has not ended depends on them */
    uint64_t of_others; /* left, since an admin named no user */
} jm_destroyed_t;

/* Destroys the jobs that match, newest first. `counts` holds after an error too. */
jm_status_t jm_destroy_jobs(jm_t *jm, const jm_job_filter_t *filter, jm_destroyed_t *counts);

/* ---------------------------------------------------------------- reports
 * Each gives JSON text to free(). It is valid whatever the bytes: those that are not UTF-8 become
 * U+FFFD. Times are seconds since the epoch, and null where there is none.
 * jm_reports.h has the same as structures. */

/* {id, name, user, state, ended, open, tasks: {total, waiting, running, succeeded, failed,
 * cancelled, skipped}, submitted_at, started_at, ended_at, task_time, time_left, stopped_by,
 * warning, priority, group, after: [], after_each: [], after_end: [], feeds, messages}, and for
 * its owner and admins {command: [], directory, mode, options: {}, waits_for: [], set_aside:
 * [{worker, why}], causes: [{reason, code, text, count, example_task, example}]} */
jm_status_t jm_report_job(jm_t *jm, jm_job_t job, char **json);

/* [the first part of the above], in queue order. */
jm_status_t jm_report_jobs(jm_t *jm, bool unended_only, char **json);

/* {task, state, attempts, waits_for, history: [{attempt, note}]}, where the task and each attempt
 * also have {exit_code, reason, text, worker, started, ended, cpu_time, peak_memory}.
 * The history holds the attempts that did not succeed. */
jm_status_t jm_report_task(jm_t *jm, jm_job_t job, uint32_t task, char **json);

/* {manager: NODE, workers: [NODE + {why, user, peer_address, load, heard_at,
 *  speed, gpu_speed, outside_load, memory_used, closes_in,
 *  running: [{job, task, attempt, started}]}], paused, disk_full, disk_free, personal, jobs,
 *  unended_jobs, user, role}
 * NODE is {kind, name, host, pid, state, version, address, started_at, slots, busy, cpus, memory,
 *  scratch, architecture, labels: [], resources: {NAME: COUNT}, gpus: [{id, model, memory}],
 *  settings: [], faults: []}. A worker's cards also have {used, taken_outside}, where 1 is a whole
 *  card. Without `details`, running, settings and faults are empty. */
jm_status_t jm_report_cluster(jm_t *jm, bool details, char **json);

/* {scheduling, users: [{user, tasks, slot_time, cpu_time, gpu_time, recent, weight, slots,
 *  slot_limit, disk, disk_limit}]} */
jm_status_t jm_report_usage(jm_t *jm, char **json);

/* [NODE] for the daemons on this host. It needs no manager. */
jm_status_t jm_report_host(char **json);

/* ---------------------------------------------------------------- tasks and results */

typedef enum {
    JM_TASK_WAITING,
    JM_TASK_RUNNING,
    JM_TASK_SUCCEEDED,
    JM_TASK_FAILED,
    JM_TASK_CANCELLED,
    JM_TASK_SKIPPED, /* it waited for a task that did not succeed */
} jm_task_state_t;

typedef enum {
    JM_SUCCEEDED,
    JM_EXITED,  /* code: the exit status */
    JM_CRASHED, /* code: the signal */
    JM_TIMED_OUT,
    JM_OUT_OF_MEMORY,
    JM_NOT_STARTED, /* code: 127 or 126, as a shell would give */
    JM_WORKER_LOST,
    JM_CANCELLED,
    JM_EVICTED,
    JM_NO_DIRECTORY,
    JM_RAISED, /* a function failed; JM_VALUE holds its error */
    JM_OUTPUT_LIMIT,
    JM_HOST_FAULT,
    JM_SKIPPED,
} jm_reason_t;

typedef enum {
    JM_STDOUT,
    JM_STDERR,
    JM_VALUE, /* a function's result */
    JM_FILES, /* an archive of a shipped task's result files */
    JM_NOTE,  /* of a task that did not succeed: the worker's words, or the tail of stderr */
    JM_STREAM_COUNT,
} jm_stream_t;

typedef struct {
    uint32_t task;
    uint32_t attempts; /* the number of the latest one; 0 if it never ran */
    jm_task_state_t state;
    jm_reason_t reason;        /* once it has ended */
    int code;                  /* see jm_reason_t */
    uint32_t raised_memory;    /* the MiB that it has because it ran out; 0 for its job's */
    const char *worker;        /* "" if none */
    double started, ended;     /* 0 if it has not */
    double cpu_time;           /* 0 if it was not measured */
    uint64_t peak_memory;      /* the same */
    const char *const *values; /* with JM_WITH_VALUES: one for each of jm_reader_columns */
    /* A long stream has a size but no data here: jm_read_stream gets it. */
    jm_bytes_t streams[JM_STREAM_COUNT];
} jm_task_t;

const char *jm_job_state_name(jm_job_state_t state);
const char *jm_task_state_name(jm_task_state_t state);
const char *jm_reason_name(jm_reason_t reason); /* "exited", "timed_out", "worker_lost"... */

/* What a shell would give (128 plus the signal for a crash), or -1 if there is no such status. */
int jm_task_exit_code(const jm_task_t *task);

/* "exited with status 3", "was killed by SIGSEGV"; good until this thread's next such call. */
const char *jm_reason_text(jm_reason_t reason, int code);

/* Flags for readers. With neither of the first two, it waits for each task in turn. */
enum {
    JM_AS_COMPLETED = 1 << 0,
    JM_SNAPSHOT = 1 << 1,     /* every task as it is now, ended or not, in order; it never waits */
    JM_ENDED_ONLY = 1 << 2,   /* with JM_SNAPSHOT: leave out the tasks that have not ended */
    JM_UNSUCCESSFUL = 1 << 3, /* leave out the tasks that succeeded */
    JM_WITH_VALUES = 1 << 4,
    JM_LIVE = 1 << 5, /* jm_output_open: also what the first unended task writes while it runs */
    JM_FETCH =
        1 << 6, /* bring each task's result files into the current directory, as jm_fetch does */
    JM_RAN_ONLY = 1 << 7, /* leave out the tasks that were skipped, or cancelled before they ran */
    /* A task that others wait for comes though its long value is only on its worker. To get that
     * value, read the task again without this flag. */
    JM_LAZY = 1 << 16,

    /* For the one reader of all of an ephemeral job's values: they may come before the manager has
     * them on disk. docs/guarantees.md says why that cannot be told. */
    JM_EARLY = 1 << 23,

    /* For jm_output_open. */
    JM_EVERY_ATTEMPT = 1 << 24,   /* the output of a task's earlier attempts comes first */
    JM_RESUMED = 1 << 25,         /* the same, if the job has checkpoints to resume from */
    JM_INTERLEAVED = 1 << 26,     /* what all running tasks write, as it comes, and not in order */
    JM_RESTART_AT_ONCE = 1 << 27, /* JM_LIVE: a new attempt starts over even if it repeats */
};
#define JM_WITH(stream) (1U << (8 + (stream)))

/* As `last`. */
#define JM_ALL_TASKS UINT32_MAX

typedef struct jm_reader jm_reader_t;

/* Reads tasks `first` to `last`, each once, in batches and in flat memory. */
jm_status_t jm_reader_open(jm_t *jm, jm_job_t job, uint32_t first, uint32_t last, unsigned flags,
                           jm_reader_t **reader);

/* Before the first batch, and not for a snapshot: read just these of its tasks. */
jm_status_t jm_reader_only(jm_reader_t *reader, const uint32_t *tasks, size_t count);

/* The next batch, good until the next call; a count of 0 with JM_OK is the end. The reader may be
 * used again after JM_TIMEOUT or JM_INTERRUPTED. */
jm_status_t jm_reader_next(jm_reader_t *reader, double timeout, const jm_task_t **tasks,
                           size_t *count);

/* The job as of the manager's latest answer. */
const jm_progress_t *jm_reader_progress(const jm_reader_t *reader);

/* With JM_WITH_VALUES: the names of the job's placeholders; "" is {}. */
const char *const *jm_reader_columns(const jm_reader_t *reader, size_t *count);
void jm_reader_close(jm_reader_t *reader);

/* Copies all of a stream, long or short, to `buffer`, which has room for its size. */
jm_status_t jm_read_stream(jm_t *jm, jm_job_t job, const jm_task_t *task, jm_stream_t stream,
                           void *buffer);

/* For a long stream on a manager of this machine and account: a descriptor of a file that starts
 * with its bytes, which have just been checked. Otherwise -1, and jm_read_stream gets it. */
jm_status_t jm_open_stream(jm_t *jm, jm_job_t job, const jm_task_t *task, jm_stream_t stream,
                           int *fd);
void jm_close_stream(int fd);

/* ---------------------------------------------------------------- output, in task order */

typedef struct jm_output jm_output_t;

typedef enum {
    JM_OUTPUT_END,
    JM_OUTPUT_DATA,      /* the next bytes of `stream` */
    JM_OUTPUT_TASK_DONE, /* all of this task's output has been given */
    /* JM_LIVE: a new attempt wrote something else than was given, so `stream` begins again. Where
     * it repeats what was given, that is skipped without a word. */
    JM_OUTPUT_RESTARTED,
    JM_OUTPUT_ATTEMPT_DONE, /* `task` is an earlier attempt, whose output has all been given */
} jm_output_kind_t;

typedef struct {
    jm_output_kind_t kind;
    const jm_task_t *task;
    jm_stream_t stream;
    jm_bytes_t bytes;
} jm_output_event_t;

/* Takes a reader's flags; JM_WITH(JM_STDOUT) and JM_WITH(JM_STDERR) choose what comes as data. An
 * ended task's output is by default that of its last attempt. JM_SNAPSHOT with JM_LIVE gives what
 * running tasks have written so far. */
jm_status_t jm_output_open(jm_t *jm, jm_job_t job, uint32_t first, uint32_t last, unsigned flags,
                           jm_output_t **output);

/* Before the first event: only the output of the attempt with that number, unless that is 0. */
void jm_output_only_attempt(jm_output_t *output, uint32_t attempt);

/* Before the first event: only the last lines of each task's streams, and then what follows. A
 * task that has not begun yet comes whole. */
jm_status_t jm_output_last_lines(jm_output_t *output, uint64_t count);

/* Like jm_reader_next, an event at a time. */
jm_status_t jm_output_next(jm_output_t *output, double timeout, jm_output_event_t *event);

/* Whether the next event is at hand already; when it is not is the time to flush and to redraw. */
bool jm_output_ready(const jm_output_t *output);
const jm_progress_t *jm_output_progress(const jm_output_t *output);
void jm_output_close(jm_output_t *output);

/* ---------------------------------------------------------------- result files
 * What a shipped task made, changed or removed is done under a folder too. A task's files land
 * together, or all go to jm-JOB/TASK/ there, with a notice. docs/files.md has the rules. */

typedef struct {
    uint64_t files, bytes; /* with those that were there already */
    uint64_t set_aside;    /* of the files: those in jm-JOB/ */
} jm_fetched_t;

/* The files of all tasks that have ended. `folder` is made if need be; `fetched` may be NULL. */
jm_status_t jm_fetch(jm_t *jm, jm_job_t job, const char *folder, jm_fetched_t *fetched);

/* The same for tasks `first` to `last`, and for the files that `patterns` choose, which are as for
 * the option "results" and end with NULL. NULL, or an empty list, chooses all. */
jm_status_t jm_fetch_some(jm_t *jm, jm_job_t job, uint32_t first, uint32_t last,
                          const char *const *patterns, const char *folder, jm_fetched_t *fetched);

/* The job that a fetched file or link came from, even if it has been changed since. Else 0. */
jm_job_t jm_result_job(const char *path);

/* The same, a task at a time, for tasks that were read JM_WITH(JM_FILES). */
typedef struct jm_fetcher jm_fetcher_t;

jm_fetcher_t *jm_fetcher_new(jm_t *jm, jm_job_t job, const char *folder);
jm_status_t jm_fetcher_add(jm_fetcher_t *fetcher, const jm_task_t *task);

/* Says what was set aside. Frees the fetcher, whatever it returns. */
jm_status_t jm_fetcher_finish(jm_fetcher_t *fetcher, jm_fetched_t *fetched);

/* Reads a task's result files without writing them. One that has not ended has none. */
typedef struct jm_files jm_files_t;

jm_status_t jm_files_open(jm_t *jm, jm_job_t job, uint32_t task, jm_files_t **files);

/* Goes to the next regular file. Its path is good until the next call, and NULL at the end. */
jm_status_t jm_files_next(jm_files_t *files, const char **path, uint64_t *size);

/* That file's next bytes; a size of 0 is its end. The read of its last bytes checks all of them. */
jm_status_t jm_files_read(jm_files_t *files, void *buffer, size_t room, size_t *size);
void jm_files_close(jm_files_t *files);

/* ---------------------------------------------------------------- running a task again, here */

typedef struct {
    char **argv;           /* with its values filled in; ends with NULL */
    char **env;            /* NAME=VALUE, ending with NULL */
    const char *directory; /* where the job was submitted, or else unpacked */
    bool shipped;
    bool has_settings; /* whether the job kept these two of its submitter's */
    uint32_t umask;
    uint64_t stack_limit; /* the soft one, in bytes; all ones for none */
    bool has_image;
} jm_launch_t;

jm_status_t jm_launch_get(jm_t *jm, jm_job_t job, uint32_t task, jm_launch_t **launch);

/* Puts a shipped task's attached files in the empty `folder`, and points `directory` into it. */
jm_status_t jm_launch_unpack(jm_launch_t *launch, const char *folder);

/* After that: puts the job's image in the empty `folder`, and makes `argv` run the task in it. */
jm_status_t jm_launch_unpack_image(jm_launch_t *launch, const char *folder);
void jm_launch_free(jm_launch_t *launch);

/* ---------------------------------------------------------------- the personal cluster */

/* Returns once its worker takes tasks. `slots` is kept for later starts; 0 leaves it as it was, at
 * first the cores that this process may use. A new number restarts the worker. */
jm_status_t jm_local_start(unsigned slots);

/* Returns once both daemons are gone. Its jobs are kept. */
jm_status_t jm_local_stop(void);

/* {running, manager_pid, worker_pid, slots, folder}. It starts nothing. */
jm_status_t jm_report_local(char **json);

/* ---------------------------------------------------------------- users and profiles */

typedef enum {
    JM_ROLE_USER,
    JM_ROLE_ADMIN,
    JM_ROLE_WORKER,
} jm_role_t;

typedef struct {
    const char *name;
    jm_role_t role;
    uint32_t uses;       /* 0 for 1 */
    double lifetime;     /* 0 for 7 days */
    const char *run_as;  /* may be NULL */
    const char *address; /* HOST[:PORT] by which others reach the manager; NULL works it out */
    /* Any user may: for workers that run only the caller's tasks, and whose keys end when the token
     * does. The name, the role and run_as are then ignored. */
    bool own_workers;
} jm_invitation_t;

/* Gives a token to free(). */
jm_status_t jm_invite(jm_t *jm, const jm_invitation_t *invitation, char **token);

/* Makes a key pair, has it admitted, and saves a profile called `name` (NULL: after the manager),
 * which becomes the default. Reports {profile, path, manager, address, user, role}.
 * `hooks` may be NULL. */
jm_status_t jm_join(const char *token, const char *name, const jm_hooks_t *hooks, char **json);

/* Saves a copy of a profile file, without its job options, as the default. Reports as jm_join does,
 * but for the role. */
jm_status_t jm_import_profile(const char *path, char **json);

/* Broadcasts on every interface, and reports the managers that answer within `seconds`:
 * [{name, host, address, software, protocol, fingerprint, profile}], where `profile` names a saved
 * one with that manager's key or is null. Any machine can answer, so it proves nothing. */
jm_status_t jm_discover(double seconds, char **json);

/* A user, a worker invitation's name, or one worker. */
jm_status_t jm_revoke(jm_t *jm, const char *name);

/* One key, with the tokens and the user's own workers that it made. The user's jobs go on. */
jm_status_t jm_revoke_key(jm_t *jm, const char *id);

/* [{id, user, role, token, state, uses, host, worker, made_by, made_at, expires_at, used_at,
 *  used_from, current}]: all for an admin, and else the caller's own. */
jm_status_t jm_report_keys(jm_t *jm, char **json);

/* After a restore: admits the backup's keys without waiting to hear which were revoked since. */
jm_status_t jm_confirm_keys(jm_t *jm);

/* [{name, role, run_as, revoked, keys, invitations}] */
jm_status_t jm_report_users(jm_t *jm, char **json);

/* [{name, path, manager, address, user, default, personal, options: {NAME: [VALUE]}}], "local" too.
 * One that cannot be read has {name, path, default, error}. */
jm_status_t jm_report_profiles(char **json);

/* Makes a saved profile, or "local", the default. */
jm_status_t jm_profile_use(const char *name);
jm_status_t jm_profile_remove(const char *name);

/* Sets a default job option in a profile, chosen as by jm_connect. A repeatable option gains the
 * value; NULL takes the option out. */
jm_status_t jm_profile_set(const char *profile, const char *option, const char *value);

/* Writes an archive of the manager's state, whole or not at all, with mode 0600. */
jm_status_t jm_backup(jm_t *jm, const char *path);

#include "jm_reports.h"

#include "jm_flow.h"

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
