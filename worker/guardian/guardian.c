/* A guardian between tasks. */
#include "worker/guardian/guardian.h"

#include "common/base/fs.h"
#include "common/base/log.h"
#include "worker/guardian/files/workspace.h"
#include "worker/host/cgroup.h"
#include "worker/host/signals.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *text_take(guardian_t *self, frame_t *frame)
{
    size_t size = strlen((const char *)frame->data) + 1;
    char *text = arena_alloc(&self->arena, size);

    frame_take(frame, text, size);
    return text;
}

static void on_setup(guardian_t *self, frame_t *frame)
{
    struct rlimit open_files;

    frame_take(frame, &self->setup, sizeof self->setup);
    self->worker = text_take(self, frame);
    self->state = text_take(self, frame);
    self->spool = text_take(self, frame);
    self->cache = text_take(self, frame);
    self->scratch = text_take(self, frame);
    self->cgroup = text_take(self, frame);
    while (self->show.count < self->setup.show_count)
        VECTOR_PUSH(self->show, (char *)text_take(self, frame));
    while (frame->size > 0)
        VECTOR_PUSH(self->env, (char *)text_take(self, frame));

    if (*self->cgroup && !cgroup_enter(self->cgroup)) {
        log_fault("cannot enter the cgroup '%s': %m", self->cgroup);
        self->cgroup = "";
    }
    self->cgroup = *self->cgroup ? self->cgroup : NULL;
    self->oom = oom_watch_make(self->cgroup);
    capture_init(&self->capture, self->spool);
    allowance_open(self);
    getrlimit(RLIMIT_NOFILE, &open_files);
    open_files.rlim_cur = self->setup.open_files;
    setrlimit(RLIMIT_NOFILE, &open_files);
}

static void on_job(guardian_t *self, frame_t *frame)
{
    guarded_job_t *job = &self->job;

    sandbox_reset(self);
    job_software_release(self);
    arena_clear(&job->arena);
    *job = (guarded_job_t){0};
    frame_take(frame, &job->ids, sizeof job->ids);
    const Pb__Assign *assign =
        wire_decode_as(&job->arena, &pb__assign__descriptor, frame->data, frame->size);
    job->spec = assign->spec;
    job->owner = assign->owner;
    job->assign = assign;
    job->uses_gpus = assign->needs->gpu_shares || assign->needs->gpu_memory;
}

/* The next workerd waits for the file of that name, so a lock on one that was removed is no use. */
static void lock_restore(const guardian_t *self)
{
    struct stat status;

    if (fstat(GUARDIAN_LOCK_FD, &status) != 0 || status.st_nlink > 0)
        return;

    char *path = mem_format("%s/" GUARDIAN_LOCK_FILE, self->state);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

    if (fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) == 0)
        dup3(fd, GUARDIAN_LOCK_FD, O_CLOEXEC);
    fs_close_quietly(fd);
    free(path);
}

static void first_run(guardian_t *self)
{
    queued_run_t first = self->queue.at[0];

    memmove(self->queue.at, self->queue.at + 1, --self->queue.count * sizeof first);
    lock_restore(self);
    attempt_run(self, &first.run, &(frame_t){.data = first.item, .size = first.item_size});
    guardian_drop_tunnels(self);
    free(first.item);
}

static void on_order(guardian_t *self, frame_t *frame)
{
    if (frame->kind == GUARDIAN_SETUP)
        on_setup(self, frame);
    else if (frame->kind == GUARDIAN_JOB)
        on_job(self, frame);
    else
        guardian_keep_order(self, frame);
    guardian_drop_tunnels(self);
}

static bool order_comes_soon(guardian_t *self)
{
    struct pollfd socket = {.fd = self->frames.fd, .events = POLLIN};

    while (self->deleter.count > 0 && poll(&socket, 1, 0) == 0)
        deleter_step(&self->deleter);
    return !(self->kept[0] || self->sandbox.is_made || self->software.copies.count) ||
           poll(&socket, 1, WORKSPACE_LINGER / MILLISECOND) != 0;
}

static void kept_drop(guardian_t *self)
{
    sandbox_drop(self);
    job_software_release(self);
    workspace_drop_kept(self);
}

/* The socket blocks, since with no task there is nothing else to attend to. A SIGTERM waits for
 * the next task, or for workerd to go. */
static void serve(guardian_t *self)
{
    frame_t frame;

    while (!self->orphaned) {
        if (self->queue.count > 0)
            first_run(self);
        else if (frames_next(&self->frames, &frame))
            on_order(self, &frame);
        else if (!order_comes_soon(self))
            kept_drop(self);
        else if (frames_fill(&self->frames) == FRAMES_ENDED)
            return;
    }
}

int guardian_main(void)
{
    guardian_t self = {.frames = {.fd = GUARDIAN_SOCKET_FD, .receives_fds = true}};

    closefrom(GUARDIAN_LOCK_FD + 1);
    fcntl(GUARDIAN_SOCKET_FD, F_SETFD, FD_CLOEXEC);
    fcntl(GUARDIAN_LOCK_FD, F_SETFD, FD_CLOEXEC);
    prctl(PR_SET_NAME, GUARDIAN_NAME);
    capture_init(&self.capture, NULL);
    self.signals = signals_open();
    if (self.signals < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1L) != 0 || chdir("/") != 0) {
        log_fault("a slot's guardian cannot start: %m");
        return EXIT_FAILURE;
    }
    serve(&self);
    workspace_drop_kept(&self);
    sandbox_reset(&self);
    job_software_release(&self);
    guardian_skip_queue(&self);
    free(self.queue.at);
    free(self.tunnels.at);
    capture_free(&self.capture);
    frames_close(&self.frames);
    arena_clear(&self.job.arena);
    arena_clear(&self.arena);
    free(self.env.at);
    free(self.show.at);
    return EXIT_SUCCESS;
}
