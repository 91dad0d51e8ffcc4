/* Which worker has or fetches which file, and from whom. None of it is stored: workers say it again
 * with each Locate. */
#pragma once

#include "common/transfer/stripes.h"
#include "jobmanager/core/state/state.h"

/* What a fetcher takes of its source's port for one stripe, and what a port holds. */
#define STRIPE_WEIGHT 4U
#define PORT_WEIGHT (STRIPES * STRIPE_WEIGHT)

/* Such a file costs the manager no more than the messages that would send it elsewhere. */
#define SMALL_FILE (32 * KIB)

#define BARRED_SOURCES 8
#define RATE_SAMPLES 16

typedef struct copy copy_t;
typedef struct file_copies file_copies_t;

TAILQ_HEAD(copy_queue, copy);

/* A blob has a digest and no job, and a stream the reverse. */
typedef struct {
    digest_t digest;
    uint64_t job;
    uint32_t task, attempt, stream, owner;
} file_name_t;

/* One direction of a port. */
typedef struct {
    uint64_t bytes; /* since `since` */
    int64_t since, busy_at, slow_until;
    double rate; /* before that, in bytes a microsecond */
} pace_t;

/* A worker's part in transfers, or the manager's. */
typedef struct {
    worker_t *worker; /* NULL for the manager */
    curve_key_t key;
    char *address; /* NULL if it serves nobody */
    bool has_key, on_loopback, has_served;

    LIST_HEAD(, copy) copies;
    uint32_t fetches, sending; /* files, and stripes */
    int64_t fetched_at;        /* the last large file */

    struct barred_source {
        const worker_t *worker;
        uint64_t incarnation;
        int64_t until;
        bool unreachable;
    } barred[BARRED_SOURCES];
    struct reach {
        uint32_t failures, last_with; /* since it last worked, and the other worker's id */
        int64_t closed_until;
    } inward, outward;

    pace_t receives, sends;
} node_t;

/* One stripe of one fetch. */
typedef struct stripe {
    copy_t *copy, *source; /* no source while it waits, and once it is complete */
    LIST_ENTRY(stripe) of_source;
    TAILQ_ENTRY(stripe) in_leaves;
    uint64_t received;
    const node_t *doubted; /* a source from which it came slowly */
    uint32_t weight;
    uint32_t told; /* the source's worker id, 0 for the manager */
    bool among_leaves;

    struct speed_check {
        int64_t since;
        uint64_t from;
        uint32_t source, sharing; /* the most stripes on either port; 0 before it begins */
    } check;
} stripe_t;

/* One node's copy of one file, whole or under way. */
struct copy {
    file_copies_t *file;
    node_t *node;
    RB_ENTRY(copy) by_node;
    LIST_ENTRY(copy) of_node;
    TAILQ_ENTRY(copy) in_file, in_open, by_age, in_unsettled;

    stripe_t stripes[STRIPES];
    LIST_HEAD(, stripe) children;
    uint32_t weight; /* of its children */

    uint64_t job; /* by which the worker is entitled to it */
    int64_t began_at, heard_at, told_at;
    uint32_t failures;
    bool whole, damaged, open, unsettled, placed, waits, must_tell, told_to_wait;
};

struct file_copies {
    file_name_t name;
    RB_ENTRY(file_copies) entry;
    uint64_t size; /* 0 until it is known */
    copy_t on_manager;
    RB_HEAD(copy_tree, copy) by_node;
    struct copy_queue copies, open; /* the open ones have room for another child */
    TAILQ_HEAD(, stripe) leaves[STRIPES];
    alarm_t size_wait;
    bool begun, waits_for_size;
    bool has_digest;
    digest_t digest; /* of a held result */
};

typedef struct sources {
    RB_HEAD(file_tree, file_copies) files;
    VECTOR(node_t *) nodes; /* by worker id */
    node_t manager;
    struct copy_queue fetching, whole; /* the longest unheard or unused first */
    struct copy_queue unsettled;       /* their sources are to be chosen, or told */
    size_t whole_count;
    alarm_t silence;
    struct link_speed {
        double bytes, time; /* of recent fetches */
    } link_speed;

    struct rate_sample {
        const node_t *by;
        int64_t at;
        double rate;
    } samples[RATE_SAMPLES];
    size_t sample_count;
} sources_t;

void sources_new(core_t *core);
void sources_free(core_t *core);

/* Whether that worker is known to have it whole. Small files are not kept track of. */
bool worker_has_stream(core_t *core, const worker_t *worker, const job_t *job, uint32_t task,
                       uint32_t attempt, Pb__Stream stream);

/* Whether a transfer that a task waits for now uses that worker's port. */
bool worker_is_transferring(core_t *core, const worker_t *worker);

/* Its copies are forgotten, and the fetches that drew on them get other sources. */
void sources_on_session_end(core_t *core, const worker_t *worker);

/* A held result was copied, lost or made again, so its fetches may get other sources. */
void sources_on_held_change(core_t *core, const job_t *job, const held_row_t *row);

node_t *node_of(core_t *core, const worker_t *worker);

/* The first whose name is not below this one; `owner` counts last. */
file_copies_t *file_copies_from(core_t *core, const file_name_t *name);
bool file_names_match(const file_name_t *a, const file_name_t *b); /* but for the owner */
file_copies_t *file_copies_find(core_t *core, const file_name_t *name);

copy_t *copy_find(file_copies_t *file, const node_t *node);
copy_t *copy_add(core_t *core, const file_name_t *name, node_t *node);
void copy_set_whole(core_t *core, copy_t *copy);
void copy_renew(core_t *core, copy_t *copy);
void copy_unsettle(core_t *core, copy_t *copy);
void copy_release_children(core_t *core, copy_t *copy);

/* The file goes with its last copy. */
void copy_remove(core_t *core, copy_t *copy);

/* Forgets the longest unused whole copies that are too many. */
void copies_trim(core_t *core);

void stripe_attach(const core_t *core, stripe_t *stripe, copy_t *source, uint32_t weight);
void stripe_detach(stripe_t *stripe);
void stripe_set_leaf(stripe_t *stripe, bool among_leaves);

static inline size_t stripe_index(const stripe_t *stripe)
{
    return (size_t)(stripe - stripe->copy->stripes);
}

static inline bool copy_has_stripe(const copy_t *copy, size_t index)
{
    uint64_t size = copy->file->size;

    return copy->whole || (size && copy->stripes[index].received >= stripe_size(size, index));
}

/* How much of that stripe it could pass on. */
static inline uint64_t copy_progress(const copy_t *copy, size_t index)
{
    return copy->whole ? stripe_size(copy->file->size, index) : copy->stripes[index].received;
}

static inline uint32_t node_id(const node_t *node)
{
    return node->worker ? node->worker->row.id : 0;
}

/* A clock that stands still while the manager does, so that its stall is nobody's silence. */
static inline int64_t sources_now(const core_t *core)
{
    return core->now.steady - core->stalled_time;
}
