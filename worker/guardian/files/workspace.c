#include "worker/guardian/files/workspace.h"

#include "common/base/clock.h"
#include "common/files/directory_id.h"
#include "worker/guardian/files/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define TRUSTED_FOR MILLISECOND

/* As the owner, since a file server may refuse root. */
bool workspace_check(const guarded_job_t *job, fault_t *fault)
{
    const Pb__JobSpec *spec = job->spec;
    arena_t arena = {0};

    if (spec->shipped)
        return true;
    if (!account_enter(&job->account, fault))
        return false;
    const Pb__DirectoryId *here = directory_id_read(&arena, spec->directory, fault);
    int error = here ? ENOENT : errno;
    account_leave(&job->account);

    bool same = here && (!spec->directory_id || directory_id_match(here, spec->directory_id));
    if (here && !same)
        fault_record(fault, FAULT_FAILED,
                     "the worker's '%s' is not the directory that the job was submitted from",
                     spec->directory);
    arena_clear(&arena);
    errno = error;
    return same;
}

/* Puts the job's scratch folder first, or NULL if it has none. Another job's stays second for a
 * while, so that two jobs which take turns do not copy their files at each. */
static void kept_arrange(guardian_t *guardian)
{
    scratch_t **kept = guardian->kept, *latest = kept[0];

    if (latest && !scratch_serves(latest, &guardian->job)) {
        if (kept[1] && !scratch_serves(kept[1], &guardian->job))
            scratch_destroy(&kept[1]);
        kept[0] = kept[1];
        kept[1] = latest;
    }
    if (kept[1] && clock_steady() - kept[1]->used_at > WORKSPACE_LINGER)
        scratch_destroy(&kept[1]);
}

static void kept_drop_first(guardian_t *guardian)
{
    scratch_destroy(&guardian->kept[0]);
    guardian->kept[0] = guardian->kept[1];
    guardian->kept[1] = NULL;
}

void workspace_drop_kept(guardian_t *guardian)
{
    while (guardian->kept[0])
        kept_drop_first(guardian);
    recent_results_drop(guardian);
}

bool workspace_prepare(workspace_t *self, guardian_t *guardian, const task_name_t *task,
                       arena_t *arena, fault_t *fault)
{
    scratch_t **scratch = &guardian->kept[0];

    *self = (workspace_t){.path = task->spec->directory, .scratch = task->spec->shipped};
    if (!self->scratch) {
        if (*scratch && clock_steady() - (*scratch)->used_at > WORKSPACE_LINGER)
            workspace_drop_kept(guardian);
        return true;
    }
    if (folder_disk_is_full(guardian->scratch, fault)) {
        workspace_drop_kept(guardian);
        deleter_finish(&guardian->deleter);
        if (folder_disk_is_full(guardian->scratch, fault))
            return false;
    }
    kept_arrange(guardian);
    /* Anything may have happened to one that has been waiting. */
    if (*scratch && clock_steady() - (*scratch)->used_at > TRUSTED_FOR &&
        !((*scratch)->whole ? scratch_collect(*scratch, NULL, NULL, fault)
                            : scratch_inputs_are_sound(*scratch, fault)))
        scratch_destroy(scratch);
    if (!*scratch)
        *scratch = scratch_new(guardian, guardian->preparation.exec_id, fault);

    bool filled = *scratch && scratch_fill(*scratch, guardian, task, fault);

    recent_results_drop(guardian);
    if (!filled) {
        kept_drop_first(guardian);
        return false;
    }

    const char *work = (*scratch)->task_files.manifest.work;

    self->top = (*scratch)->fd;
    self->overlay = (*scratch)->inputs ? &(*scratch)->inputs->overlay : NULL;
    self->work = *work ? work : ".";
    self->path = arena_format(arena, "%s/%s", (*scratch)->path, self->work);
    return true;
}

Pb__Reason workspace_prepare_reason(const guardian_t *guardian)
{
    return guardian->preparation.stopped      ? PB__REASON__CANCELLED
           : guardian->preparation.lacks_link ? PB__REASON__NO_DIRECTORY
                                              : PB__REASON__NOT_STARTED;
}

bool workspace_finish(const workspace_t *self, guardian_t *guardian, result_sink_t *sink,
                      void *context, fault_t *fault)
{
    if (!self->scratch)
        return true;

    scratch_t *scratch = guardian->kept[0];
    bool collected = scratch_collect_last(scratch, guardian, sink, context, fault);

    scratch_forget_kept(scratch);
    scratch->logs = NULL;
    scratch->used_at = clock_steady();
    if (!collected)
        kept_drop_first(guardian);
    return collected || !sink;
}

Pb__Reason workspace_finish_reason(const fault_t *fault)
{
    return fault->kind == FAULT_INPUT ? PB__REASON__OUTPUT_LIMIT : PB__REASON__HOST_FAULT;
}

void workspace_abandon(const workspace_t *self, guardian_t *guardian)
{
    if (self->scratch)
        kept_drop_first(guardian);
}

char *workspace_make_private(guardian_t *guardian, arena_t *arena, fault_t *fault)
{
    char *path = arena_format(arena, "%s/" SCRATCH_PREFIX "runner-%ju", guardian->scratch,
                              (uintmax_t)guardian->preparation.exec_id);
    int fd = scratch_top_make(path, &guardian->job.account, fault);

    return fd >= 0 && close(fd) == 0 ? path : NULL;
}

void workspace_remove_private(const guardian_t *guardian, const char *path)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    scratch_top_remove(path, fd, &guardian->job.account);
    if (fd >= 0)
        close(fd);
}
