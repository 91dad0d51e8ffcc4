/* Every change to the manager's lasting state is one of these. state_apply makes the change in
 * memory, live and in recovery alike, and the store makes it on disk. */
#pragma once

#include "common/base/limits.h"
#include "common/base/ranges.h"
#include "common/config/keys.h"
#include "common/task/checkpoint.h"
#include "common/task/outcomes.h"

typedef struct {
    uint64_t database;
    uint64_t last_job; /* ids are never reused, even after a destroy */
    bool paused;
    uint32_t epoch; /* see tasks/early/claims.h */
} cluster_row_t;

typedef struct {
    uint32_t id;
    char *name, *run_as;
    bool pool; /* not a person: the name under which shared workers were invited */
    uint64_t
        origin; /* the database that gave it its id; another history may give that to another */
} user_row_t;

typedef struct {
    curve_key_t key;
    uint32_t user;
    Pb__Role role; /* of a token: the role that it gives */
    bool token, revoked;
    uint32_t uses;
    int64_t expires_at;
    uint64_t confirmed_in; /* the latest database that knew all revocations; 0 until it is stored */
    curve_key_t made_by;   /* the token or key that let it in; zeroes if unknown */
    int64_t made_at, used_at;
    char *host, *used_from;
    bool revoked_alone; /* and not with all of its user's */
} key_row_t;

typedef enum {
    WORKER_PRESENT, /* holds a lease, connected or not */
    WORKER_LOST,
    WORKER_STOPPED,
} presence_t;

typedef struct {
    uint32_t id;
    char *name, *host;
    curve_key_t key;
    uint32_t scope; /* the one user that it serves; 0 if shared */
    uint64_t incarnation;
    uint32_t slots;
    presence_t presence;
    int64_t left_at;
    bool drained;
    double speed, gpu_speed;  /* learnt; 0 until then */
    ProtobufCBinaryData node; /* what lasts of its NodeStatus, encoded */
    char *failure;            /* why workerd last could not run */
    int64_t failed_at;
    bool failing; /* and it has not run since */
    bool forgotten;
} worker_row_t;

typedef struct {
    uint8_t bytes[JOB_KEY_SIZE];
} job_key_t;

/* What a job was submitted with. Only a revision changes any of it. */
typedef struct {
    job_key_t key;
    uint32_t owner;
    int64_t submitted_at;
    bool has_items;
    Pb__JobOptions options;
} job_terms_t;

typedef enum {
    STOP_NONE,
    STOP_CANCELLED,
    STOP_MAX_FAILS,
    STOP_TIMEOUT,
    STOP_MEMBER, /* one of the tasks that run together failed */
    STOP_FEEDER,
    STOP_DAMAGED,    /* what its tasks need cannot be read */
    STOP_BROKEN,     /* the rows that say what became of its tasks are lost */
    STOP_UNSEALED,   /* while it was staged, so some of its tasks or files may never have come */
    STOP_INCOMPLETE, /* a retry has run what a job that was `cut_off` had */
} stop_t;

/* About what a row takes besides the bytes that it holds. */
#define ROW_BYTES 48

/* A task below the cursor is in a span or has ended; the others were never handed out. */
typedef struct {
    uint64_t id, rank;
    uint32_t total, cursor, succeeded, failed, cancelled, skipped;
    uint32_t widest_item, last_note, owner;
    uint32_t reused;     /* tasks that took an earlier result */
    uint32_t extra_rows; /* of parents, overrides, marks and notes, so that a lost one shows */
    bool held, open, staged;
    bool released;  /* from the whole jobs that it waited for */
    bool cloned;    /* every task is a copy of the first */
    bool kept;      /* no longer ephemeral */
    bool cut_off;   /* it was stopped while open, so it may lack tasks */
    bool reopening; /* a retry has begun to change it, and has to be finished */
    stop_t stop;
    int64_t started_at, ended_at, delivered_at;
    uint64_t last_request; /* so that a repeated promote or retry acts once */
    uint64_t bytes;        /* about what its spec, items and outcomes take in the database */
} job_row_t;

typedef enum {
    SPAN_WAITING,
    SPAN_LEASED,
    SPAN_CANCELLING, /* leased, and its worker has been told to end it */
    SPAN_PARKED,     /* failed on a worker that may itself be at fault */
    SPAN_RECALLED,   /* leased, and told to end so that it can run again later */
    SPAN_GATHERED,   /* succeeded, unless one that runs together with it does not */
    SPAN_BLOCKED,    /* waits for other tasks */
    SPAN_DOUBTED,    /* failed, unless one that runs together with it turns out to be lost */
} span_state_t;

/* Why a failed task is being tried on another worker, free. */
typedef enum {
    TRIAL_NONE,
    TRIAL_START,
    TRIAL_STREAK,
} trial_t;

/* Consecutive tasks, handed out at least once and not ended, with the same history. `last`
 * identifies it, so that ending its first tasks is one update. */
typedef struct {
    uint64_t job;
    uint32_t first, last;
    span_state_t state;
    uint32_t attempt; /* the one leased, or else the next */
    uint32_t worker;  /* that holds it, or else that last failed it */
    uint32_t failures, losses;
    trial_t trial;
    uint32_t tries, suspect; /* of a trial: workers tried so far, and the one on trial */
    uint64_t gpus;           /* of a lease: its cards, and how much of each in CARD_PARTS */
    uint32_t card_parts;
    uint32_t raised_memory; /* the MiB that it gets since it ran out; 0 for its job's */
    bool extra;             /* of a lease: it takes no slot */
    bool speculated;        /* the next attempt number went to a speculative copy */
    int64_t ready_at;       /* the end of a back-off; steady time, so not stored */
} span_row_t;

typedef struct {
    uint64_t job;
    uint32_t worker;
    Pb__Reason reason;
    uint32_t code;
    bool unproven; /* no task that failed there was tried elsewhere */
} blame_row_t;

#define CARD_PARTS 1000000000U

typedef struct {
    uint64_t job;
    uint32_t first, last;
    uint64_t timeout;
    bool has_retries;
    uint32_t retries;
} override_row_t;

/* How far one sender or reader of a job has come. */
typedef struct {
    uint64_t job;
    bool reader;
    uint64_t who, reached;
} mark_row_t;

typedef struct {
    uint64_t job;
    uint32_t number, to_task, size;
    bool own; /* from one of the job's tasks */
} note_row_t;

typedef struct {
    uint32_t user;
    uint64_t tasks, slot_time, cpu_time, gpu_time;
    double recent; /* slot time, decayed up to `at` */
    int64_t at;
} usage_row_t;

typedef struct {
    uint32_t owner;
    uint64_t kind;
    double work, load; /* a task's time at speed 1, and the cores that it keeps busy */
} kind_row_t;

typedef enum {
    HELD_AT_WORKER,
    HELD_COPIED,   /* on the manager's disk; its worker may have it too */
    HELD_ABSENT,   /* lost or discarded, and not needed so far */
    HELD_REMAKING, /* its task runs again, and keeps its stored outcome meanwhile */
    HELD_FAILED,   /* its task has failed for want of it; a retry still has to agree with it */
} held_state_t;

typedef struct {
    uint64_t job;
    uint32_t task;
    Pb__Stream stream;
    held_state_t state;
    uint32_t attempt; /* of the task's outcome */
    uint32_t made_by; /* the attempt whose file the worker has: a later one, if it was made again */
    uint32_t worker;  /* 0 if none has it */
    uint64_t size;
    digest_t digest, fingerprint;
    uint32_t others; /* bit S: the outcome's other stream S is not empty */
    uint32_t losses;
    bool depended_on;
    bool unwanted; /* no client can ask for it */
    bool shown;    /* some other bytes of its task were, or what was made from it may have been */
} held_row_t;

typedef struct {
    uint64_t job;
    uint32_t task;
    save_t latest, earlier;
    int64_t saved_at;
} checkpoint_row_t;

static inline bool checkpoint_names(const checkpoint_row_t *row, uint32_t attempt,
                                    Pb__Stream stream)
{
    return save_is(&row->latest, attempt, stream) || save_is(&row->earlier, attempt, stream);
}

/* A stored stream that is no longer kept. */
typedef struct {
    uint32_t owner;
    job_key_t key;
    uint32_t task, attempt;
    Pb__Stream stream;
} freed_file_t;

typedef VECTOR(freed_file_t) freed_files_t;

typedef enum {
    RECORD_CLUSTER,
    RECORD_USER,
    RECORD_KEY,
    RECORD_WORKER,
    RECORD_JOB_NEW,
    RECORD_JOB,
    RECORD_JOB_GONE,
    RECORD_JOB_REVISED, /* `new_job`, of one that exists */
    RECORD_SPAN,
    RECORD_SPAN_GONE,
    RECORD_BLAME,
    RECORD_REOPENED,     /* forgets a job's blame, and counts its causes afresh */
    RECORD_UNSUCCESSFUL, /* a longest run of tasks that ended without success, or that were skipped
                          */
    RECORD_UNSUCCESSFUL_GONE, /* the whole runs within these tasks */
    RECORD_PARENTS,
    RECORD_OVERRIDE,
    RECORD_MARK,
    RECORD_NOTE,
    RECORD_NOTE_GONE,
    RECORD_USAGE,
    RECORD_KIND,
    RECORD_HELD,
    RECORD_HELD_GONE,
    RECORD_CHECKPOINT, /* with no latest save, it is gone */

    /* These change only what is on disk. */
    RECORD_ITEMS,
    RECORD_OUTCOMES,
    RECORD_FAILED,       /* these tasks' latest outcomes stand, and count among the causes */
    RECORD_LOOKUP,       /* its answer comes back to the core after the commit */
    RECORD_INPUTS_GONE,  /* what was noted of these tasks' inputs no longer holds */
    RECORD_CANCELLED,    /* whatever their latest outcomes were */
    RECORD_VALUES_FREED, /* those that are stored apart become empty */
} record_kind_t;

typedef struct {
    record_kind_t kind;
    union {
        cluster_row_t cluster;
        user_row_t user;
        key_row_t key;
        worker_row_t worker;
        job_row_t job;
        span_row_t span;
        blame_row_t blame;
        struct {
            job_row_t row;
            const job_terms_t *terms;
            const Pb__JobSpec *spec; /* NULL in recovery */
        } new_job;
        struct {
            uint64_t job;
            uint32_t first, last;
            bool skipped;
        } tasks;
        override_row_t override;
        mark_row_t mark;
        usage_row_t usage;
        kind_row_t learnt;
        held_row_t held;
        struct lookup *lookup;
        checkpoint_row_t checkpoint;
        struct {
            note_row_t row;
            const Pb__Note *whole; /* NULL in recovery */
        } note;
        struct {
            uint64_t job;
            uint32_t task, count;
            const uint32_t *tasks;
        } parents;
        struct {
            uint64_t job;
            uint32_t first;
            const Pb__Items *items;
        } items;
        struct {
            const Pb__Outcomes *columns;
            const bool *accepted; /* for each; NULL for all */
            uint32_t worker;
            int64_t received_at;
            bool history_only; /* among the attempts, and not as their tasks' latest */
            const uint32_t *raised_memories; /* for each; NULL for none */
            freed_files_t *files;            /* as in `freed` */
        } outcomes;
        struct {
            uint64_t job;
            uint32_t first, last;
            freed_file_t of_job;
            freed_files_t *files; /* the store adds those to remove after the commit */
        } freed;
    };
} record_t;

/* The job that a record is a part of; 0 for a job's own rows, and for the cluster's. */
static inline uint64_t record_job(const record_t *record)
{
    switch (record->kind) {
    case RECORD_SPAN:
        return record->span.job;
    case RECORD_BLAME:
        return record->blame.job;
    case RECORD_UNSUCCESSFUL:
        return record->tasks.job;
    case RECORD_PARENTS:
        return record->parents.job;
    case RECORD_OVERRIDE:
        return record->override.job;
    case RECORD_MARK:
        return record->mark.job;
    case RECORD_HELD:
        return record->held.job;
    case RECORD_CHECKPOINT:
        return record->checkpoint.job;
    case RECORD_NOTE:
    case RECORD_NOTE_GONE:
        return record->note.row.job;
    default:
        return 0;
    }
}

/* What stands for a task whose rows were damaged. No worker has the number 0. */
static inline bool outcome_is_damage(const outcome_t *outcome)
{
    return outcome->reason == PB__REASON__HOST_FAULT && outcome->worker == 0;
}
