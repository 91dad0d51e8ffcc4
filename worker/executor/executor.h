/* Carries out the core's actions with guardians, runners and uploads, and tells it what comes of
 * them. */
#pragma once

#include "worker/core/core.h"
#include "worker/host/load_monitor.h"
#include "worker/net/download.h"

typedef struct executor executor_t;

/* The executor keeps the pointer, and reads `grace` and `runner_idle` anew each time. */
typedef struct {
    const char *worker; /* its name */
    const char *state, *spool, *mapped, *cache, *scratch;
    uint64_t cache_size;
    const char *cgroup; /* NULL for none */
    char **env;         /* NAME=VALUE for every task */
    size_t env_count;
    uint32_t slots;
    bool shared;
    const char *sandbox_fault; /* why it can make no sandboxes, or NULL */
    bool isolates;             /* these are as in guardian_setup_t */
    char **show;
    size_t show_count;
    uint64_t scratch_size, sampled_memory;
    bool low_priority;
    uint32_t first_private_uid;
    uint64_t open_files; /* the soft limit for tasks */
    int tasks_lock;      /* each guardian holds it while it lives */
    int64_t grace, runner_idle, shell_idle;
    bool no_tunnels;
    const inventory_t *inventory;
    load_monitor_t *monitor;
    const profile_t *manager; /* with its current address */

    /* Called after a failure that may be the worker's own. Gives the steady time at which it last
     * repaired something or found that it cannot run tasks, or 0. */
    int64_t (*repair)(void *context, bool out_of_room);

    /* How long until the worker stops running tasks; 0 for never. */
    uint64_t (*closes_in)(void *context, int64_t now);
    void *context;
} executor_settings_t;

executor_t *executor_new(const executor_settings_t *settings, loop_t *loop, worker_core_t *core,
                         bulk_t *bulk, downloads_t *downloads);

/* Kills whatever still runs, and waits a little for it to be gone. */
void executor_destroy(executor_t **self);

/* Takes all of the core's actions. */
void executor_act(executor_t *self);

/* For the tasks that start from now on in slots that are already in use. */
void executor_lower_priority(executor_t *self);

/* Gives up that many bytes of cached files that no task needs now. False if there were none. */
bool executor_make_room(executor_t *self, uint64_t bytes);

/* How long the checkpoints that it is sending should take, at most. */
int64_t executor_save_time(const executor_t *self);

/* Those that have no task. */
void executor_retire_runners(executor_t *self);

/* On SIGCHLD. */
void executor_reap(void);
