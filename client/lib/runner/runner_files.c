#include "client/lib/runner/runner_files.h"

#include "client/lib/connection/error.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

void runner_files_open(runner_files_t *self)
{
    bool shipped = getenv(RUNNER_FILES_VARIABLE) &&
                   fcntl(RUNNER_FILES_FD, F_SETFD, FD_CLOEXEC) == 0 &&
                   fcntl(RUNNER_CHANGES_FD, F_SETFD, FD_CLOEXEC) == 0;

    *self = (runner_files_t){.guardian.fd = shipped ? RUNNER_FILES_FD : -1};
    unsetenv(RUNNER_FILES_VARIABLE);
}

void runner_files_close(runner_files_t *self)
{
    if (self->guardian.fd >= 0)
        close(RUNNER_CHANGES_FD);
    frames_close(&self->guardian);
}

static bool request(runner_files_t *self, runner_frame_t kind, uint32_t task,
                    const task_numbers_t *parents)
{
    frames_t *guardian = &self->guardian;
    frame_t answer;

    if (guardian->fd < 0)
        return true;
    frames_put(guardian, kind, &task, sizeof task);
    if (parents)
        frames_add(guardian, parents->at, parents->count * sizeof *parents->at);
    for (bool alive = frames_flush(guardian); alive; alive = frames_fill(guardian) != FRAMES_ENDED)
        if (frames_next(guardian, &answer))
            return frame_take(&answer, &self->state, sizeof self->state);
    return error_set(FAULT_FAILED, "the worker has gone");
}

bool runner_files_start_job(runner_files_t *self, bool keeps_setup)
{
    return request(self, keeps_setup ? RUNNER_PREPARE : RUNNER_RESET, 0, NULL);
}

bool runner_files_keep(runner_files_t *self, bool changed)
{
    return !(changed || self->state & RUNNER_UNWATCHED) || request(self, RUNNER_KEEP, 0, NULL);
}

bool runner_files_prepare(runner_files_t *self, uint32_t task, const task_numbers_t *parents)
{
    return !(parents->count > 0 || self->state & RUNNER_UNPREPARED) ||
           request(self, RUNNER_PREPARE, task, parents);
}

bool runner_files_collect(runner_files_t *self, bool changed)
{
    return !(changed || self->state & RUNNER_UNWATCHED) || request(self, RUNNER_COLLECT, 0, NULL);
}
