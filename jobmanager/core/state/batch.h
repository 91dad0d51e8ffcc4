/* What the core yields: records to store, and messages that may leave only once those are on disk.
 * The store takes the steps in order, so a message sees exactly the records before it. */
#pragma once

#include "common/net/sender.h"
#include "jobmanager/core/state/record.h"

/* What the store adds to a message, since the core keeps no bulky data. */
typedef enum {
    FILL_NOTHING = 0,
    FILL_SPEC = 1 << 0,         /* Assign.spec or JobInfo.spec */
    FILL_ITEMS = 1 << 1,        /* Assign.items, or an Items reply cut to a page */
    FILL_CAUSES = 1 << 2,       /* JobInfo.causes */
    FILL_RESULTS = 1 << 3,      /* Results.outcomes for Results.covered, cut to a page */
    FILL_ATTEMPTS = 1 << 4,     /* Results.outcomes for task `first`, after attempt `count` */
    FILL_UNSUCCESSFUL = 1 << 5, /* Not a message: `found` comes back to the core, for a retry */
    FILL_INPUTS = 1 << 6,       /* Assign.inputs */
    FILL_NOTES = 1 << 7,        /* Mail.notes, which have only their numbers */
    FILL_REUSE_NOTES = 1 << 8,  /* JobInfo.reuse_notes, from task `first` on */
} fill_t;

typedef struct {
    uint32_t first, last, attempt;
    bool cancelled;
    bool damaged; /* its row is missing or bad, and `attempt` is a guess */
} unsuccessful_t;

typedef struct {
    uint32_t task, parent;
    bool damaged; /* the parent's result; otherwise it was lost, or is being made again */
} lacking_input_t;

typedef VECTOR(uint64_t) attempt_keys_t;

static inline uint64_t attempt_key(uint32_t task, uint32_t attempt)
{
    return (uint64_t)task << 32 | attempt;
}

/* Where the key is in a sorted list, or would go. */
size_t attempt_keys_place(const attempt_keys_t *keys, uint64_t key);

typedef struct {
    peer_t peer;
    Pb__Message *message;
    unsigned fill;
    uint64_t job;
    uint32_t first, count;
    uint32_t streams;
    uint64_t waits_for; /* the batch that holds back an earlier message of its sequence */
    bool is_early;      /* it has left already */
    bool skip_unrun;
    bool has_cancelled; /* so a task in `failed_or_cancelled` may never have run */

    /* In the arena. */
    ranges_t wanted; /* the ended tasks to read; of an Assign, those with parents */
    ranges_t failed_or_cancelled, skipped; /* among them */
    attempt_keys_t damaged_files;

    /* From the store. */
    bytes_t encoded;
    VECTOR(unsuccessful_t) found;
    uint32_t highest_attempt, through; /* with `found`; `through` is UINT32_MAX if all were read */
    VECTOR(lacking_input_t) lacking;
    fill_t damaged; /* the first part that was, and at which task or note */
    uint32_t damaged_task;
    bool unreadable; /* it needs a malformed page */
} outgoing_t;

static inline bool outgoing_met_damage(const outgoing_t *outgoing)
{
    return outgoing->damaged || outgoing->unreadable || outgoing->lacking.count;
}

/* Where a job's files lie. */
typedef struct {
    uint32_t owner;
    job_key_t key;
} job_folder_t;

/* What the admin's command is run for. */
typedef enum {
    EVENT_NONE,
    EVENT_WORKER_LOST,
    EVENT_WORKER_FAULTY,
    EVENT_DISK_LOW,
    EVENT_STORAGE_FAULT,
    EVENT_BACKUP_FAILED,
    EVENT_QUOTA_REACHED,
    EVENT_JOB_ENDED,
    EVENT_TEST,
} event_kind_t;

/* A line for the log. */
typedef struct {
    const char *text;
    bool fault;
    event_kind_t event;
    const char *user; /* whom the event is for; NULL for the admin */
} notice_t;

typedef struct {
    arena_t arena; /* holds all that the steps point to */
    struct step {
        outgoing_t *outgoing; /* or else the record */
        record_t record;
    } * at;
    size_t count, capacity;
    size_t records, fills;
    uint64_t serial;

    /* For after the commit. */
    VECTOR(job_folder_t) destroyed;
    freed_files_t freed;
    bool loses_attempts; /* so there may be output to salvage */
    VECTOR(notice_t) notices;
    VECTOR(const Pb__Interface *) wakes;
    ProtobufCBinaryData revocations; /* to keep beside the database, if they have changed */
} batch_t;

void batch_destroy(batch_t **self);
