#include "client/lib/runner/runner_output.h"

#include "common/task/runner_protocol.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define YIELDS_BEFORE_SLEEP 20
#define LONGEST_PAUSE (20 * MILLISECOND)

static bool event_add(const runner_output_t *self, int fd)
{
    struct epoll_event event = {.events = EPOLLIN, .data.fd = fd};

    return epoll_ctl(self->events, EPOLL_CTL_ADD, fd, &event) == 0;
}

/* Only a pipe's reading end tells epoll that it holds something. Nothing is read from it here. */
void runner_output_open(runner_output_t *self, bool shipped)
{
    static const char *const PATHS[] = {"/proc/self/fd/1", "/proc/self/fd/2"};

    *self = (runner_output_t){.events = epoll_create1(EPOLL_CLOEXEC), .shipped = shipped};

    bool watched = !shipped || event_add(self, RUNNER_CHANGES_FD);

    for (int i = 0; i < 2; i++) {
        self->pipes[i] = open(PATHS[i], O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        if (self->pipes[i] >= 0 && event_add(self, self->pipes[i]))
            continue;
        watched = false;
        close(self->pipes[i]);
        self->pipes[i] = fcntl(i + 1, F_DUPFD_CLOEXEC, 0);
    }
    if (!watched) {
        close(self->events);
        self->events = -1;
    }
}

void runner_output_close(runner_output_t *self)
{
    close(self->pipes[0]);
    close(self->pipes[1]);
    close(self->events);
}

/* The worker gives what it reads to the task that has no result yet. */
static void pipe_await_read(int pipe)
{
    int unread = 0;

    for (int tries = 0; ioctl(pipe, FIONREAD, &unread) == 0 && unread > 0; tries++) {
        if (tries < YIELDS_BEFORE_SLEEP)
            sched_yield();
        else
            usleep((useconds_t)MIN(tries, LONGEST_PAUSE));
    }
}

bool runner_output_await(const runner_output_t *self)
{
    struct epoll_event ready[3];
    int count = epoll_wait(self->events, ready, COUNT_OF(ready), 0);
    bool changed = count < 0;

    if (count == 0)
        return false;
    pipe_await_read(self->pipes[0]);
    pipe_await_read(self->pipes[1]);
    for (int i = 0; i < count; i++)
        changed |= ready[i].data.fd == RUNNER_CHANGES_FD;
    return changed && self->shipped;
}
