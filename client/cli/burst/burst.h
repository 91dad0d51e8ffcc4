/* What the parts of `jm burst` share. */
#pragma once

#include "client/cli/burst/batch.h"
#include "client/cli/output/report.h"

typedef struct {
    const char *scheduler; /* its name, which is also a label of the workers */
    const batch_system_t *system;
    batch_shape_t shape;
    char *const *options;
    size_t option_count;
    uint32_t most; /* allocations, queued and running */
    int64_t worker_time, idle_exit, queue_time, poll;
    const char *folder, *workerd, *label, *setup, *address; /* the last three may be NULL */
} burst_terms_t;

/* ---------------------------------------------------------------- burst_demand.c */

typedef VECTOR(struct known_job *) known_jobs_t;

/* All zeroes is one that has seen no job. */
typedef struct {
    known_jobs_t queue; /* what is remembered of each job from one look to the next */
    known_jobs_t by_id; /* the same ones */
    bool any_fits;
} demand_t;

/* Looks at the first of that user's unended jobs. If it fails, nothing has changed. */
jm_status_t demand_list_jobs(demand_t *self, jm_t *jm, const char *user);

/* How many more allocations the waiting tasks of those jobs would fill, up to the limit.
 * `has_idle_worker`: one of our workers, with time to spare, has no task. */
uint32_t demand_measure(demand_t *self, jm_t *jm, const burst_terms_t *terms, bool is_paused,
                        bool has_idle_worker);
void demand_clear(demand_t *self);

/* ---------------------------------------------------------------- burst_files.c */

/* Makes a private folder for this run within `parent`, or within the default if that is NULL. */
const char *burst_folder_make(arena_t *arena, const char *parent);
const char *burst_workerd_find(arena_t *arena);

/* Writes an allocation's token and script, and fills in the request for it. */
bool burst_files_write(arena_t *arena, const burst_terms_t *terms, const char *token,
                       batch_request_t *request, fault_t *fault);
void burst_files_remove(arena_t *arena, const burst_terms_t *terms, const char *name);

/* The end of an allocation's log, as words to follow "it ended". */
const char *burst_log_explain(arena_t *arena, const burst_terms_t *terms, const char *name);

/* ---------------------------------------------------------------- burst_fleet.c */

/* Keeps allocations to match the demand until interrupted, and gives the exit status. */
int fleet_run(jm_t *jm, const burst_terms_t *terms, bool until_done);
