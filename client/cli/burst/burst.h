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

typedef struct {
    json_t *jobs; /* by id: what is remembered of each from one look to the next */
    bool any_fits;
} demand_t;

/* Adds the first of that user's unended jobs to an array. */
jm_status_t demand_list_jobs(jm_t *jm, const char *user, json_t *own);

/* How many more allocations the waiting tasks of those jobs would fill, up to the limit.
 * `has_idler`: one of our workers, with time to spare, has no task. */
uint32_t demand_measure(demand_t *self, jm_t *jm, const burst_terms_t *terms, const json_t *jobs,
                        const json_t *cluster, bool has_idler);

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
