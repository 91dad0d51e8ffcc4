/* libjm: tasks' results and output. It is part of jm.h. */
#ifndef JM_RESULTS_H
#define JM_RESULTS_H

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

/* Opens the whole output of each of these jobs in turn, always with the same flags. That is quicker
 * than jm_output_open for many small jobs. The list must last until it is freed. */
typedef struct jm_lookahead jm_lookahead_t;

jm_lookahead_t *jm_lookahead_new(jm_t *jm, const jm_job_t *jobs, size_t count);
jm_status_t jm_lookahead_next(jm_lookahead_t *lookahead, unsigned flags, jm_output_t **output);
void jm_lookahead_free(jm_lookahead_t *lookahead);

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

#endif
