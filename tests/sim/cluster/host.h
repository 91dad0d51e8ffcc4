/* A worker's machine: the real worker core, and a stand-in for the processes that it runs. */
#pragma once

#include "tests/sim/cluster/network.h"
#include "worker/core/core.h"

typedef struct host host_t;

/* One start of one task. */
typedef struct {
    host_t *host;
    const worker_job_t *job;
    uint32_t task, attempt;
    const uint8_t *item;
    uint32_t item_size;
    const uint8_t *inputs;
    uint32_t inputs_size;
    worker_terms_t terms;
    bool extra;    /* it runs beside the slots */
    bool stopping; /* it has been told to end */

    /* What will come of it, unless it is stopped. */
    double work; /* microseconds at a speed of 1 */
    Pb__Reason reason;
    uint32_t code;
    uint64_t output, cpu_time;
    uint32_t stored; /* bit S: stream S is too long to ride in the outcome */
    uint64_t
        stored_size; /* of each of those, if it is given; they are then held where they may be */
    bool fatal;      /* it takes the machine down */
} run_t;

static inline uint64_t stored_size(const run_t *run)
{
    return run->stored_size ?: 2 * INLINE_LIMIT;
}

/* What tasks do. */
typedef struct {
    void (*start)(run_t *run);
    void (*end)(const run_t *run); /* as WORKER_LOST when its machine goes down */
    bool (*may_end)(run_t *run);   /* asked from the end of its work on; may be NULL */
    bool holds; /* the large results that it may, and copies them when it is told to */
} workload_t;

struct host {
    port_t port;
    uint32_t number, slots;
    const workload_t *workload;
    float calibration, outside_load;
    int64_t closes_at; /* by the agenda; 0 for never */
    void (*describe)(const host_t *host, Pb__NodeStatus *node, arena_t *arena); /* may be NULL */
    void (*introduce)(const host_t *host, Pb__Hello *hello);                    /* may be NULL */

    worker_core_t *core; /* NULL while it is down */
    VECTOR(struct bay *) bays;
    LIST_HEAD(, upload) uploads;
    LIST_HEAD(, held_file) held_files;
    double pace;
    bool suspended;
    int64_t clock_offset;
    uint64_t tickets;
    event_t turn, boot, give_up;
};

/* Set the port's name and key and the first group of fields, then start it. */
void host_start(host_t *host);
void host_stop(host_t *host);
void host_crash(host_t *host, int64_t downtime);

int64_t host_now(const host_t *host);

/* How fast each of its tasks gets on from now. */
void host_set_pace(host_t *host, double pace);

/* The run in that slot or a later one, which it moves past; NULL when there are no more. */
const run_t *host_next_run(const host_t *host, size_t *slot);

/* Call it after anything is done to the core. */
void host_pump(host_t *host);
