/* One task's command and environment, to run it again on this machine. */
#include "client/lib/attach/manifest_read.h"
#include "client/lib/connection/home.h"
#include "client/lib/connection/items.h"
#include "client/lib/connection/variables.h"
#include "client/lib/results/launch_image.h"
#include "client/lib/results/snapshot.h"
#include "common/task/task_launch.h"

#include <limits.h>
#include <stdlib.h>

typedef struct {
    jm_launch_t launch;
    arena_t arena;
    items_t items;
    task_name_t task;
} launch_t;

static void launch_make(launch_t *self, const char *directory)
{
    const Pb__JobInfo *info = self->items.info;
    task_request_t request = {
        .spec = info->spec,
        .job = info->id,
        .task = self->task.task,
        .attempt = 1,
        .item = self->task.item,
        .item_size = self->task.item_size,
        .worker = home_host_name(&self->arena),
        .directory = directory,
        .cpus = info->options && info->options->needs ? info->options->needs->cpus : 1,
        .base_env = variables_for_daemon(&self->arena),
    };
    task_launch_t made = task_launch_make(&self->arena, &request);

    self->launch = (jm_launch_t){.argv = made.argv,
                                 .env = made.env,
                                 .directory = directory ?: info->spec->directory,
                                 .shipped = info->spec->shipped,
                                 .has_image = info->spec->image};
    if (made.process) {
        self->launch.has_settings = true;
        self->launch.umask = made.process->umask;
        self->launch.stack_limit = made.process->stack_limit;
    }
}

static bool launch_fill(launch_t *self, uint32_t task)
{
    const Pb__JobInfo *info = self->items.info;
    jm_bytes_t item;

    if (!items_check_command(&self->items, task) || !items_get(&self->items, task, task, &item))
        return false;

    self->task = (task_name_t){info->spec, task, item.data, item.size};
    launch_make(self, info->spec->shipped ? NULL : info->spec->directory);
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

jm_status_t jm_launch_unpack(jm_launch_t *launch, const char *folder)
{
    launch_t *self = (launch_t *)launch;
    manifest_t manifest = {0};
    char top[PATH_MAX];

    if (!launch->shipped)
        return error_status(error_set(FAULT_INPUT, "the job ran in place, with no attached files"));
    if (!realpath(folder, top))
        return error_status(error_set(FAULT_INPUT, "cannot use the folder '%s': %m", folder));

    bool unpacked = manifest_read(&self->items, &manifest) &&
                    snapshot_unpack(&self->items, &manifest, &self->task, top);

    if (unpacked)
        launch_make(self, arena_format(&self->arena, "%s/%s", top, manifest.work));
    manifest_free(&manifest);
    return error_status(unpacked);
}

jm_status_t jm_launch_unpack_image(jm_launch_t *launch, const char *folder)
{
    launch_t *self = (launch_t *)launch;
    char root[PATH_MAX];

    if (!launch->has_image)
        return error_status(error_set(FAULT_INPUT, "the job has no image"));
    if (!realpath(folder, root))
        return error_status(error_set(FAULT_INPUT, "cannot use the folder '%s': %m", folder));
    if (!launch_image_unpack(&self->items, root))
        return error_status(false);
    launch->argv =
        launch_image_command(&self->arena, self->items.info->spec->image,
                             arena_string(&self->arena, root), launch->directory, launch->argv);
    return JM_OK;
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
