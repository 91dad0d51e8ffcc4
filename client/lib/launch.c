/* One task's command and environment, to run it again on this machine. */
#include "client/lib/environment.h"
#include "client/lib/home.h"
#include "client/lib/items.h"
#include "common/task_launch.h"

#include <stdlib.h>

typedef struct {
    jm_launch_t launch;
    arena_t arena;
    items_t items;
} launch_t;

static bool launch_fill(launch_t *self, uint32_t task)
{
    const Pb__JobInfo *info = self->items.info;
    jm_bytes_t item;

    if (task == 0 || task > info->total)
        return error_set(FAULT_INPUT, "job %ju has no task %u: its tasks are 1 to %u",
                         (uintmax_t)info->id, task, info->total);
    if (info->spec->function)
        return error_set(FAULT_INPUT, "job %ju runs functions, which have no command of their own",
                         (uintmax_t)info->id);
    if (!items_get(&self->items, task, task, &item))
        return false;

    task_request_t request = {
        .spec = info->spec,
        .job = info->id,
        .task = task,
        .attempt = 1,
        .item = item.data,
        .item_size = item.size,
        .worker = home_host_name(&self->arena),
        .directory = info->spec->shipped ? NULL : info->spec->directory,
        .base_env = environment_for_daemon(&self->arena),
    };
    task_launch_t made = task_launch_make(&self->arena, &request);

    self->launch = (jm_launch_t){made.argv, made.env, info->spec->directory, info->spec->shipped};
    return true;
}

jm_status_t jm_launch_get(jm_t *jm, jm_job_t job, uint32_t task, jm_launch_t **launch)
{
    launch_t *self = mem_zeroed(sizeof *self);
    bool filled = items_open(&self->items, jm, job) && launch_fill(self, task);

    *launch = filled ? &self->launch : NULL;
    if (!filled)
        jm_launch_free(&self->launch);
    return error_status(filled);
}

void jm_launch_free(jm_launch_t *launch)
{
    launch_t *self = (launch_t *)launch;

    if (!self)
        return;
    items_close(&self->items);
    arena_clear(&self->arena);
    free(self);
}
