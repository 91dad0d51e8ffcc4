#include "worker/guardian/checkpoint/set_place.h"

#include "common/files/file_path.h"
#include "common/task/placeholders.h"
#include "worker/guardian/files/scratch.h"

#include <fcntl.h>

/* In a scratch folder they become plain. */
static bool paths_fill(set_place_t *self, const task_name_t *task, arena_t *arena, fault_t *fault)
{
    const Pb__JobSpec *spec = task->spec;
    placeholders_t placeholders =
        placeholders_of_task(arena, spec, task->task, task->item, task->item_size);
    char **next = self->paths = arena_alloc(arena, (spec->n_checkpoint + 1) * sizeof *next);

    for (size_t i = 0; i < spec->n_checkpoint; i++) {
        char *path = placeholders_fill(arena, &placeholders, spec->checkpoint[i]);
        char *plain = *path == '/' ? NULL : file_path_resolve(arena, "", path);

        if (!plain && spec->shipped)
            return fault_set(fault, FAULT_INPUT,
                             "--checkpoint: '%.300s' is outside the task's own directory", path);
        *next++ = !plain ? arena_string(arena, path) : *plain ? plain : ".";
    }
    *next = NULL;
    return true;
}

static bool work_open(set_place_t *place, fault_t *fault)
{
    const guarded_job_t *job = &place->guardian->job;
    const scratch_t *scratch = place->scratch;
    const char *work = scratch ? scratch->task_files.manifest.work : job->spec->directory;

    if (!account_enter(&job->account, fault))
        return false;
    place->work = openat(scratch ? scratch->fd : AT_FDCWD, *work ? work : ".",
                         O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (place->work < 0)
        fault_record(fault, FAULT_FAILED, "the worker cannot open the task's directory: %m");
    account_leave(&job->account);
    return place->work >= 0;
}

bool set_place_open(set_place_t *self, guardian_t *guardian, const task_name_t *task,
                    arena_t *arena, fault_t *fault)
{
    *self = (set_place_t){guardian, task->spec->shipped ? guardian->kept[0] : NULL, -1,
                          .task = task->task};
    return paths_fill(self, task, arena, fault) && work_open(self, fault);
}
