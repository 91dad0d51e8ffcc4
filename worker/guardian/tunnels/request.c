#include "worker/guardian/tunnels/request.h"

#include "common/base/fs.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* workerd has written all of it before it passed the socket on. */
void tunnel_request_read(tunnel_request_t *self, int socket)
{
    frame_t frame;

    *self = (tunnel_request_t){{.fd = socket}, .child_fds = {-1, -1, -1}, .held_input = -1};
    while (!frames_next(&self->frames, &frame))
        if (frames_fill(&self->frames) == FRAMES_ENDED)
            return;
    frame_take(&frame, &self->asked, sizeof self->asked);
    self->open = wire_decode_as(&self->arena, &pb__tunnel_open__descriptor, frame.data, frame.size);
}

void tunnel_request_let_go(tunnel_request_t *self)
{
    for (size_t i = 0; i < COUNT_OF(self->child_fds); i++) {
        fs_close_quietly(self->child_fds[i]);
        self->child_fds[i] = -1;
    }
}

void tunnel_request_close(tunnel_request_t *self)
{
    tunnel_request_let_go(self);
    fs_close_quietly(self->held_input);
    frames_close(&self->frames);
    arena_clear(&self->arena);
    self->open = NULL;
}

bool tunnel_request_is_abandoned(const tunnel_request_t *self)
{
    return poll(&(struct pollfd){self->frames.fd, .events = POLLRDHUP}, 1, 0) > 0;
}

static bool terminal_open(tunnel_request_t *self)
{
    struct winsize size = {.ws_row = self->asked.rows, .ws_col = self->asked.columns};
    int flags = O_RDWR | O_NOCTTY | O_CLOEXEC, master = posix_openpt(flags);

    if (master < 0)
        return false;
    self->frames.fds[self->frames.fd_count++] = master;
    if (unlockpt(master) != 0 || ioctl(master, TIOCSWINSZ, &size) != 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(self->child_fds); i++)
        if ((self->child_fds[i] = ioctl(master, TIOCGPTPEER, flags)) < 0)
            return false;
    return true;
}

static bool pipes_open(tunnel_request_t *self, int count)
{
    for (int i = 0, ends[2]; i < count; i++) {
        if (pipe2(ends, O_CLOEXEC) != 0)
            return false;
        self->child_fds[i] = ends[i != STDIN_FILENO];
        self->frames.fds[self->frames.fd_count++] = ends[i == STDIN_FILENO];
    }
    self->held_input = fcntl(self->frames.fds[0], F_DUPFD_CLOEXEC, 0);
    return self->held_input >= 0;
}

/* They are the account's, or it could not open /dev/stdin and its kin. */
bool tunnel_request_connect(tunnel_request_t *self, const account_t *account, int pipes)
{
    if (!(*self->open->terminal ? terminal_open(self) : pipes_open(self, pipes)))
        return false;
    for (size_t i = 0; account->foreign && i < COUNT_OF(self->child_fds); i++)
        if (self->child_fds[i] >= 0 && fchown(self->child_fds[i], account->uid, account->gid) != 0)
            return false;
    tunnel_request_accept(self, -1);
    return true;
}

bool tunnel_request_adopt(const tunnel_request_t *self)
{
    for (int i = 0; i < (int)COUNT_OF(self->child_fds); i++)
        if (self->child_fds[i] >= 0 && dup2(self->child_fds[i], i) < 0)
            return false;
    return setsid() >= 0 && (!*self->open->terminal || ioctl(STDIN_FILENO, TIOCSCTTY, 0) == 0);
}

tunnel_news_t tunnel_request_hear(tunnel_request_t *self)
{
    frames_fill_t filled = frames_fill(&self->frames);
    frame_t frame;

    if (!frames_next(&self->frames, &frame))
        return filled == FRAMES_ENDED ? TUNNEL_IS_ABANDONED : TUNNEL_IS_OPEN;
    fs_close_quietly(self->held_input);
    self->held_input = -1;
    return TUNNEL_IS_COMPLETE;
}

void tunnel_request_accept(tunnel_request_t *self, int fd)
{
    if (fd >= 0)
        self->frames.fds[self->frames.fd_count++] = fd;
    frames_put(&self->frames, TUNNEL_READY, NULL, 0);
    frames_flush(&self->frames);
}

void tunnel_request_answer(tunnel_request_t *self, uint32_t status, const char *words)
{
    frames_put(&self->frames, TUNNEL_EXIT, &status, sizeof status);
    frames_add(&self->frames, words ?: "", strlen(words ?: "") + 1);
    frames_flush(&self->frames);
}
