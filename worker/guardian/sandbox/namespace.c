#include "worker/guardian/sandbox/namespace.h"

#include "common/base/frames.h"
#include "common/base/fs.h"
#include "worker/guardian/sandbox/user_namespace.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static bool needs_users(void)
{
    return getuid() != 0;
}

static bool enter_or_refuse(const namespace_t *self, fault_t *fault)
{
    return namespace_enter(self) ||
           fault_set(fault, FAULT_FAILED, "cannot enter a mount namespace: %m");
}

/* As a slave it still gets the host's later mounts, and gives it none. */
static bool namespace_begin(const namespace_t *parent, fault_t *fault)
{
    unshare(CLONE_FS); /* from any thread that a library has started, or setns would refuse */
    if (parent ? !enter_or_refuse(parent, fault) : needs_users() && !user_namespace_enter(fault))
        return false;
    if (unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) != 0)
        return fault_set(fault, FAULT_FAILED, "cannot make a mount namespace: %m");
    if (!parent && needs_users())
        user_namespace_own_ssh_settings();
    return true;
}

static bool descriptor_add(frames_t *answer, const char *path, fault_t *fault)
{
    return (answer->fds[answer->fd_count++] = open(path, O_RDONLY | O_CLOEXEC)) >= 0 ||
           fault_set(fault, FAULT_FAILED, "cannot open '%s': %m", path);
}

/* A process cannot leave a user namespace, so a child does the work. It answers with a fault, or
 * with descriptors in the order of namespace_t. It enters them once, so that a task will not be the
 * first to fail at that. */
static _Noreturn void child_work(int socket, const namespace_t *parent, namespace_filler_t *fill,
                                 const void *context)
{
    frames_t answer = {.fd = socket, .fd_count = 1};
    int *fds = answer.fds;
    fault_t fault = {0};

    if (!(namespace_begin(parent, &fault) && (fds[0] = fill(context, &fault)) >= 0 &&
          descriptor_add(&answer, "/", &fault) &&
          descriptor_add(&answer, "/proc/self/ns/mnt", &fault) &&
          (!needs_users() || descriptor_add(&answer, "/proc/self/ns/user", &fault)) &&
          enter_or_refuse(&(namespace_t){fds[0], fds[1], fds[2], -1}, &fault)))
        answer.fd_count = 0;
    frames_put(&answer, 0, &fault, sizeof fault);
    _exit(!frames_flush(&answer));
}

static bool answer_take(namespace_t *self, frames_t *answer, fault_t *fault)
{
    const int *fds = answer->fds;
    frame_t frame;

    while (!frames_next(answer, &frame))
        if (frames_fill(answer) == FRAMES_ENDED)
            return fault_set(fault, FAULT_FAILED, "the process that makes a namespace was killed");
    frame_take(&frame, fault, sizeof *fault);
    if (answer->fd_count == 0)
        return false;
    *self = (namespace_t){fds[0], fds[1], fds[2], answer->fd_count > 3 ? fds[3] : -1};
    answer->fd_count = 0;
    return true;
}

bool namespace_make(namespace_t *self, const namespace_t *parent, namespace_filler_t *fill,
                    const void *context, fault_t *fault)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fault_set(fault, FAULT_FAILED, "cannot make a socket: %m");

    frames_t answer = {.fd = ends[0], .receives_fds = true};
    pid_t child = fork();

    if (child == 0)
        child_work(ends[1], parent, fill, context);
    fs_close_quietly(ends[1]);

    bool made = child > 0 ? answer_take(self, &answer, fault)
                          : fault_set(fault, FAULT_FAILED, "cannot start a process: %m");

    if (child > 0)
        waitpid(child, NULL, 0);
    frames_close(&answer);
    return made;
}

void namespace_close(const namespace_t *self)
{
    close(self->folder);
    close(self->root);
    close(self->mounts);
    fs_close_quietly(self->users);
}

/* setns gives it the namespace's root, which is not its own if the worker runs in a chroot. */
bool namespace_enter(const namespace_t *self)
{
    return (self->users < 0 || setns(self->users, CLONE_NEWUSER) == 0) &&
           setns(self->mounts, CLONE_NEWNS) == 0 && fchdir(self->root) == 0 && chroot(".") == 0;
}
