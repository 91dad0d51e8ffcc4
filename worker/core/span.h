/* Runs of consecutive tasks, the unit in which a worker holds them, and the jobs that they are of.
 */
#pragma once

#include "worker/core/core.h"

#include <bsd/sys/queue.h>

typedef struct held_job {
    worker_job_t view;
    TAILQ_ENTRY(held_job) link;
    arena_t arena;
    size_t spans;
    struct job_slots {
        uint32_t count; /* that run its tasks, under these terms or others */
        uint32_t sharers;
    } * slots;
    bool forgotten;    /* it goes with its last span */
    int64_t task_time; /* a recent mean in nanoseconds, since functions can be that short; or 0 */
} held_job_t;

typedef TAILQ_HEAD(held_job_list, held_job) held_job_list_t;

static inline bool held_job_is_at_limit(const held_job_t *job)
{
    return job->view.assign->max_workers && job->slots->count >= job->view.assign->max_workers;
}

/* What is to become of tasks. A later one overrides an earlier one. */
typedef enum {
    FATE_RUN,
    FATE_RECALLED, /* go back unless they have started */
    FATE_EVICTED,
    FATE_CANCELLED,
    FATE_DROPPED, /* the manager is not to hear of them again */
    FATE_STALE,   /* likewise, and another attempt may be running */
} fate_t;

typedef struct {
    struct span_items *all; /* shared by the spans of one Assign; may be NULL */
    size_t index, offset;   /* of the first task's */
} span_column_t;

typedef struct span {
    TAILQ_ENTRY(span) link;
    held_job_t *job;
    uint32_t first, count, attempt;
    fate_t fate;
    int64_t expires;
    worker_terms_t terms;
    bool extra; /* each task starts at once, in a slot beside the worker's own */
    span_column_t items, inputs;
} span_t;

typedef TAILQ_HEAD(span_list, span) span_list_t;

typedef struct {
    uint64_t job; /* 0 for all */
    uint32_t first, last;
    uint32_t attempt; /* 0 for any */
} selection_t;

#define SELECT_JOB(which) (&(selection_t){.job = (which), .first = 1, .last = UINT32_MAX})
#define SELECT_ALL SELECT_JOB(0)

span_t *span_new(held_job_t *job, const Pb__Assign *assign);
void span_free(span_t *span);

/* Forgets its first `count` tasks. */
void span_advance(span_t *span, uint32_t count);

/* Moves its first `count` tasks to a new span, just before it in its list, and returns that.
 * If those are all of them, it returns the span itself. */
span_t *span_split(span_t *span, uint32_t count);

/* Splits until the selected tasks are a span of their own, and returns that, or NULL. What follows
 * them stays after it in the list. */
span_t *span_isolate(span_t *span, const selection_t *selection);

/* Whether its tasks use cards, memory or resources that the manager has booked for them. */
bool span_is_booked(const span_t *span);

/* Whether each must have a slot to itself from the start. */
bool span_goes_singly(const span_t *span);

/* How many of its first `most` tasks can travel as one batch. */
uint32_t span_batch_size(const span_t *span, uint32_t most);
worker_batch_t span_batch(const span_t *span);
