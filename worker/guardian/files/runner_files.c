#include "worker/guardian/files/runner_files.h"

#include "common/base/fs.h"
#include "worker/guardian/checkpoint/checkpoint.h"
#include "worker/guardian/files/cache_access.h"
#include "worker/guardian/files/scratch.h"
#include "worker/guardian/files/workspace.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/socket.h>
#include <unistd.h>

#define CHANGES                                                                                    \
    (IN_CREATE | IN_DELETE | IN_MOVE | IN_MODIFY | IN_ATTRIB | IN_CLOSE_WRITE | IN_ONLYDIR)

/* Above those that the runner is given, so that none is written over on the way to its place. */
static int copy_high(int fd)
{
    return fcntl(fd, F_DUPFD_CLOEXEC, RUNNER_CHANGES_FD + 1);
}

bool runner_files_open(runner_files_t *self, int results, int theirs[2])
{
    int ends[2];

    *self = (runner_files_t){.runner.fd = -1, .results = copy_high(results)};
    self->changes = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (self->changes < 0)
        self->changes = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC); /* no watch can be added to it */
    theirs[0] = theirs[1] = -1;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    self->runner.fd = ends[0];
    theirs[0] = copy_high(ends[1]);
    theirs[1] = copy_high(self->changes);
    close(ends[1]);
    return self->results >= 0 && theirs[0] >= 0 && theirs[1] >= 0;
}

void runner_files_close(runner_files_t *self)
{
    frames_close(&self->runner);
    close(self->changes);
    close(self->results);
}

bool runner_files_send(void *context, const bytes_t *bytes, fault_t *fault)
{
    const runner_files_t *self = context;
    frame_header_t header = {RUNNER_FILES, (uint32_t)bytes->count};

    return (fs_write_all(self->results, &header, sizeof header) &&
            fs_write_all(self->results, bytes->at, bytes->count)) ||
           fault_set(fault, FAULT_FAILED, "the worker cannot keep the result files: %m");
}

static bool folder_watch(const runner_files_t *self, int top, const char *folder)
{
    char *path = mem_format("/proc/self/fd/%d/%s", top, folder);
    bool watched = inotify_add_watch(self->changes, path, CHANGES) >= 0;

    free(path);
    return watched;
}

static bool temp_watch(const runner_files_t *self, int folder)
{
    char *path = mem_format("/proc/self/fd/%d", folder);
    bool watched = inotify_add_watch(self->changes, path, IN_CREATE | IN_MOVED_TO) >= 0;

    free(path);
    return watched;
}

/* As the owner, since the runner can read the events, and could have swapped a folder for a link.
 */
static bool changes_watch(runner_files_t *self, const scratch_t *scratch,
                          const temp_folders_t *temp)
{
    _Alignas(struct inotify_event) char events[16 * KIB];

    if (!account_enter(&scratch->account, &self->fault))
        return false;
    self->unwatched = self->unwatched || !folder_watch(self, scratch->fd, ".");
    for (size_t i = 0; temp && i < TEMP_COUNT && !self->unwatched; i++)
        self->unwatched = temp->at[i].fd >= 0 && !temp_watch(self, temp->at[i].fd);
    for (size_t i = 0; i < scratch->placed.count && !self->unwatched; i++)
        if (S_ISDIR(scratch->placed.at[i].stamp.mode))
            self->unwatched =
                !folder_watch(self, scratch->fd, scratch->placed.at[i].item.entry->path);
    account_leave(&scratch->account);
    if (scratch->inputs)
        cache_links_watch(&scratch->inputs->links, self->changes);
    fcntl(self->changes, F_SETFL, O_NONBLOCK); /* the runner shares this flag */
    while (read(self->changes, events, sizeof events) > 0)
        continue;
    return true;
}

/* What a later task wrote through such a descriptor would be lost. */
static bool holds_removed_file(pid_t runner, const char *folder)
{
    char *path = mem_format("/proc/%d/fd", runner), *name = mem_format("/%s/", folder);
    DIR *descriptors = opendir(path);
    bool holds = false;

    for (const struct dirent *fd; !holds && descriptors && (fd = readdir(descriptors));) {
        char target[PATH_MAX] = "";
        struct stat status;

        holds = readlinkat(dirfd(descriptors), fd->d_name, target, sizeof target - 1) > 0 &&
                strstr(target, name) && fstatat(dirfd(descriptors), fd->d_name, &status, 0) == 0 &&
                S_ISREG(status.st_mode) && status.st_nlink == 0;
    }
    if (descriptors)
        closedir(descriptors);
    free(name);
    free(path);
    return holds;
}

/* As the owner, since root may lack the capability to look into another's process. */
static bool runner_is_spoilt(const guardian_t *guardian, pid_t runner)
{
    temp_folders_t *temp = guardian->sandbox.temp;
    temp_leavings_t left = temp ? temp_folders_tidy(temp) : TEMP_LEFT_NOTHING;
    fault_t ignored;
    bool spoilt = left == TEMP_LEFT_STATE || !account_enter(&guardian->job.account, &ignored) ||
                  holds_removed_file(runner, basename(guardian->kept[0]->path)) ||
                  (left == TEMP_LEFT_FILES && holds_removed_file(runner, "tmp"));

    account_leave(&guardian->job.account);
    return spoilt;
}

static bool task_prepare(runner_files_t *self, guardian_t *guardian, frame_t *request)
{
    preparation_t *preparation = &guardian->preparation;
    scratch_t *scratch = guardian->kept[0];
    task_name_t none = {.spec = guardian->job.spec};

    preparation->task = 0;
    frame_take(request, &preparation->task, sizeof preparation->task);
    preparation->parent_count = MIN(request->size / sizeof(uint32_t), UPSTREAM_LIMIT);
    preparation->parents = mem_copy(request->data, request->size);

    bool prepared = scratch_refill(scratch, guardian, &none, &self->fault) &&
                    checkpoint_begin(guardian, &(task_name_t){none.spec, .task = preparation->task},
                                     &self->fault);

    free(preparation->parents);
    preparation->parents = NULL;
    preparation->parent_count = 0;
    return prepared && changes_watch(self, scratch, guardian->sandbox.temp);
}

static bool request_obey(runner_files_t *self, guardian_t *guardian, frame_t *request)
{
    scratch_t *scratch = guardian->kept[0];

    if (request->kind == RUNNER_COLLECT) {
        /* The function may have raised, and its result must not reach workerd before its save. */
        if (checkpoint_end(guardian, PB__REASON__RAISED) &&
            !cache_access_sync(guardian, &self->fault)) {
            self->failure = workspace_prepare_reason(guardian);
            return false;
        }
        self->failure = PB__REASON__SUCCEEDED;
        if (!scratch_collect(scratch, runner_files_send, self, &self->fault))
            self->failure = workspace_finish_reason(&self->fault);
        scratch->whole = false; /* so that its changes are read before the next task */
        return self->failure == PB__REASON__SUCCEEDED;
    }

    bool done = request->kind == RUNNER_KEEP
                    ? scratch_keep(scratch, guardian, &self->fault)
                    : !scratch->whole || scratch_collect(scratch, NULL, NULL, &self->fault);

    if (guardian->sandbox.temp && (request->kind == RUNNER_KEEP || !self->has_begun))
        temp_folders_keep(guardian->sandbox.temp);
    self->has_begun = true;
    if (request->kind == RUNNER_RESET)
        scratch_forget_kept(scratch);
    if (done && task_prepare(self, guardian, request))
        return true;
    self->failure = workspace_prepare_reason(guardian);
    return false;
}

bool runner_files_serve(runner_files_t *self, guardian_t *guardian, pid_t runner)
{
    const scratch_t *scratch = guardian->kept[0];
    bool alive = frames_fill(&self->runner) != FRAMES_ENDED && !self->runner.oversized;

    for (frame_t request; alive && frames_next(&self->runner, &request);) {
        if (!request_obey(self, guardian, &request))
            return false;

        /* Then the runner has to tell of each task's start and end. */
        bool checkpoints = guardian->job.spec->n_checkpoint > 0;
        bool unprepared = checkpoints || !scratch->whole ||
                          task_files_have_own(&scratch->task_files, &guardian->job);
        bool spoilt = request.kind == RUNNER_COLLECT && runner_is_spoilt(guardian, runner);
        uint32_t state = (unprepared ? RUNNER_UNPREPARED : 0) |
                         (spoilt ? RUNNER_HOLDS_REMOVED : 0) |
                         (self->unwatched || checkpoints ? RUNNER_UNWATCHED : 0);

        frames_put(&self->runner, RUNNER_FILES_STATE, &state, sizeof state);
        alive = frames_flush(&self->runner) && !frames_has_unsent(&self->runner);
    }
    return alive;
}
