#include "worker/guardian/overlay.h"

#include "common/base/frames.h"
#include "common/base/fs.h"
#include "worker/guardian/user_namespace.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

/* Without "volatile", each unmount would sync the whole disk. */
#define OPTIONS                                                                                    \
    "upperdir=" OVERLAY_UPPER ",workdir=" OVERLAY_WORK ",volatile,index=off,xino=off,"             \
    "lowerdir=" OVERLAY_LOWER

typedef struct {
    const char *options, *metacopy, *redirect;
} dialect_t;

static const dialect_t DIALECTS[] = {
    [OVERLAY_PRIVILEGED] = {OPTIONS ":" OVERLAY_DATA ",metacopy=on,redirect_dir=on",
                            "trusted.overlay.metacopy", "trusted.overlay.redirect"},
    [OVERLAY_UNPRIVILEGED] = {OPTIONS "::" OVERLAY_DATA ",userxattr", "user.overlay.metacopy",
                              "user.overlay.redirect"},
};

overlay_kind_t overlay_kind_for(int folder)
{
    const char *name = "trusted.jobmanager";

    return fsetxattr(folder, name, "", 0, 0) == 0 && fremovexattr(folder, name) == 0
               ? OVERLAY_PRIVILEGED
               : OVERLAY_UNPRIVILEGED;
}

bool overlay_mark_stub(overlay_kind_t kind, int fd, const char *name)
{
    char path[NAME_MAX + 2];
    int length = snprintf(path, sizeof path, "/%s", name);

    return fsetxattr(fd, DIALECTS[kind].metacopy, "", 0, 0) == 0 &&
           fsetxattr(fd, DIALECTS[kind].redirect, path, (size_t)length, 0) == 0;
}

/* As a slave it still gets the host's later mounts, and gives it none. */
static bool mount_namespace_make(fault_t *fault)
{
    return (unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == 0) ||
           fault_set(fault, FAULT_FAILED, "cannot make a mount namespace: %m");
}

static bool layers_mount(overlay_kind_t kind, const char *layers, const char *at, fault_t *fault)
{
    return (chdir(layers) == 0 &&
            mount("jobmanager", at, "overlay", MS_NOSUID | MS_NODEV, DIALECTS[kind].options) == 0 &&
            chdir(at) == 0 && mount(OVERLAY_TOP, at, NULL, MS_BIND, NULL) == 0) ||
           fault_set(fault, FAULT_FAILED, "cannot mount an overlay: %m%s",
                     kind == OVERLAY_UNPRIVILEGED ? "; without root that needs Linux 6.16" : "");
}

/* It enters them once, so that a task will not be the first to fail at that. */
static bool descriptors_open(frames_t *answer, const char *at, bool has_users, fault_t *fault)
{
    const char *paths[] = {at, "/", "/proc/self/ns/mnt", "/proc/self/ns/user"};
    int *fds = answer->fds;

    for (; answer->fd_count < COUNT_OF(paths) - !has_users; answer->fd_count++)
        if ((fds[answer->fd_count] = open(paths[answer->fd_count], O_RDONLY | O_CLOEXEC)) < 0)
            return fault_set(fault, FAULT_FAILED, "cannot open '%s': %m", paths[answer->fd_count]);
    return overlay_enter(&(overlay_t){fds[0], fds[1], fds[2], -1}) ||
           fault_set(fault, FAULT_FAILED, "cannot enter a mount namespace: %m");
}

/* A process cannot leave a user namespace, so a child does the work. It answers with a fault, or
 * with descriptors in the order of overlay_t. */
static _Noreturn void child_mount(int socket, overlay_kind_t kind, const char *layers,
                                  const char *at)
{
    frames_t answer = {.fd = socket};
    bool needs_users = getuid() != 0;
    fault_t fault = {0};

    if (!((!needs_users || user_namespace_enter(&fault)) && mount_namespace_make(&fault) &&
          layers_mount(kind, layers, at, &fault) &&
          descriptors_open(&answer, at, needs_users, &fault)))
        answer.fd_count = 0;
    else if (needs_users)
        user_namespace_own_ssh_settings();
    frames_put(&answer, 0, &fault, sizeof fault);
    _exit(!frames_flush(&answer));
}

static bool answer_take(overlay_t *self, frames_t *answer, fault_t *fault)
{
    const int *fds = answer->fds;
    frame_t frame;

    while (!frames_next(answer, &frame))
        if (frames_fill(answer) == FRAMES_ENDED)
            return fault_set(fault, FAULT_FAILED, "the process that mounts an overlay was killed");
    frame_take(&frame, fault, sizeof *fault);
    if (answer->fd_count == 0)
        return false;
    *self = (overlay_t){fds[0], fds[1], fds[2], answer->fd_count > 3 ? fds[3] : -1};
    answer->fd_count = 0;
    return true;
}

bool overlay_mount(overlay_t *self, overlay_kind_t kind, const char *layers, const char *at,
                   fault_t *fault)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fault_set(fault, FAULT_FAILED, "cannot make a socket: %m");

    frames_t answer = {.fd = ends[0], .receives_fds = true};
    pid_t child = fork();

    if (child == 0)
        child_mount(ends[1], kind, layers, at);
    fs_close_quietly(ends[1]);

    bool mounted = child > 0 ? answer_take(self, &answer, fault)
                             : fault_set(fault, FAULT_FAILED, "cannot start a process: %m");

    if (child > 0)
        waitpid(child, NULL, 0);
    frames_close(&answer);
    return mounted;
}

void overlay_close(const overlay_t *self)
{
    close(self->top);
    close(self->root);
    close(self->mounts);
    fs_close_quietly(self->users);
}

/* setns gives it the namespace's root, which is not its own if the worker runs in a chroot. */
bool overlay_enter(const overlay_t *self)
{
    return (self->users < 0 || setns(self->users, CLONE_NEWUSER) == 0) &&
           setns(self->mounts, CLONE_NEWNS) == 0 && fchdir(self->root) == 0 && chroot(".") == 0;
}
