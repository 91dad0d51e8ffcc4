#include "common/base/frames.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define FIRST_READ (4 * KIB)
#define LARGEST_READ (256 * KIB)

typedef union {
    struct cmsghdr header;
    char room[CMSG_SPACE(FRAMES_FDS_LIMIT * sizeof(int))];
} fd_message_t;

static void fds_close(frames_t *self)
{
    while (self->fd_count > 0)
        close(self->fds[--self->fd_count]);
}

void frames_close(frames_t *self)
{
    if (self->fd >= 0)
        close(self->fd);
    fds_close(self);
    free(self->in.at);
    free(self->out.at);
    *self = (frames_t){.fd = -1};
}

void frames_put(frames_t *self, uint32_t kind, const void *data, size_t size)
{
    frame_header_t header = {kind, (uint32_t)size};

    self->last_frame = self->out.count;
    bytes_append(&self->out, &header, sizeof header);
    bytes_append(&self->out, data, size);
}

void frames_add(frames_t *self, const void *data, size_t size)
{
    bytes_append(&self->out, data, size);
    uint32_t total = (uint32_t)(self->out.count - self->last_frame - sizeof(frame_header_t));
    memcpy(self->out.at + self->last_frame + offsetof(frame_header_t, size), &total, sizeof total);
}

static ssize_t write_some(frames_t *self)
{
    struct iovec bytes = {self->out.at + self->sent, self->out.count - self->sent};
    size_t fds_size = self->fd_count * sizeof(int);

    if (self->fd_count == 0 || self->receives_fds)
        return write(self->fd, bytes.iov_base, bytes.iov_len);

    fd_message_t control = {.room = {0}};
    struct msghdr message = {.msg_iov = &bytes,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = CMSG_SPACE(fds_size)};
    control.header.cmsg_len = CMSG_LEN(fds_size);
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(&control.header), self->fds, fds_size);
    ssize_t written = sendmsg(self->fd, &message, 0);
    if (written > 0)
        fds_close(self);
    return written;
}

bool frames_flush(frames_t *self)
{
    bool alive = true;

    while (alive && frames_has_unsent(self)) {
        ssize_t written = write_some(self);
        if (written < 0 && errno == EAGAIN)
            return true;
        alive = written >= 0 || errno == EINTR;
        self->sent += (size_t)MAX(written, 0);
    }
    self->sent = self->out.count = 0;
    if (!alive && !self->receives_fds)
        fds_close(self);
    return alive;
}

bool frames_has_unsent(const frames_t *self)
{
    return self->sent < self->out.count;
}

static ssize_t read_some(frames_t *self, struct iovec room)
{
    fd_message_t control;
    struct msghdr message = {.msg_iov = &room,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};

    if (!self->receives_fds)
        return read(self->fd, room.iov_base, room.iov_len);
    ssize_t got = recvmsg(self->fd, &message, MSG_CMSG_CLOEXEC);
    if (got > 0 && CMSG_FIRSTHDR(&message)) {
        fds_close(self);
        self->fd_count = (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
        memcpy(self->fds, CMSG_DATA(&control.header), self->fd_count * sizeof(int));
    }
    return got;
}

frames_fill_t frames_fill(frames_t *self)
{
    bytes_t *in = &self->in;
    ssize_t got;

    if (self->taken > 0)
        memmove(in->at, in->at + self->taken, in->count - self->taken);
    in->count -= self->taken;
    self->taken = 0;
    VECTOR_RESERVE(*in, FIRST_READ);

    size_t room = in->capacity - in->count;
    do
        got = read_some(self, (struct iovec){in->at + in->count, room});
    while (got < 0 && errno == EINTR);
    if (got <= 0)
        return got < 0 && errno == EAGAIN ? FRAMES_DRAINED : FRAMES_ENDED;
    in->count += (size_t)got;
    if ((size_t)got < room)
        return FRAMES_DRAINED;
    if (in->capacity < LARGEST_READ)
        VECTOR_RESERVE(*in, 1);
    return FRAMES_MORE;
}

bool frames_next(frames_t *self, frame_t *frame)
{
    size_t left = self->in.count - self->taken;
    frame_header_t header;

    if (left < sizeof header)
        return false;
    memcpy(&header, self->in.at + self->taken, sizeof header);
    self->oversized = header.size > FRAME_LIMIT;
    if (self->oversized || left - sizeof header < header.size)
        return false;
    *frame = (frame_t){header.kind, self->in.at + self->taken + sizeof header, header.size};
    self->taken += sizeof header + header.size;
    return true;
}

bool frame_take(frame_t *frame, void *out, size_t size)
{
    if (frame->size < size)
        return false;
    memcpy(out, frame->data, size);
    frame->data += size;
    frame->size -= size;
    return true;
}
