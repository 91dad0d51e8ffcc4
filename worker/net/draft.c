#include "worker/net/draft.h"

#include "common/base/fs.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define RESUME_STEP 16 /* pieces */

static bool refuse_unwritable(const char *path, fault_t *fault)
{
    return fault_set(fault, FAULT_FAILED, "cannot write '%s': %m", path);
}

bool draft_open(draft_t *self, fault_t *fault)
{
    chmod(self->path, 0600); /* what a runner has had a link to is read-only */
    self->fd = open(self->path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

    off_t size = self->fd < 0 ? -1 : lseek(self->fd, 0, SEEK_END);

    self->stripes_resumed = size == 0 ? STRIPES : 0;
    return (size >= 0 && ((uint64_t)size <= self->leaves.file_size ||
                          ftruncate(self->fd, (off_t)self->leaves.file_size) == 0)) ||
           refuse_unwritable(self->path, fault);
}

void draft_free(draft_t *self)
{
    if (self->fd >= 0)
        close(self->fd);
    free(self->leaves.hashes.at);
}

uint64_t draft_next(const draft_t *self, size_t stripe)
{
    return stripe_start(self->leaves.file_size, stripe) + self->received[stripe];
}

uint64_t draft_end(const draft_t *self, size_t stripe)
{
    return stripe_start(self->leaves.file_size, stripe + 1);
}

bool draft_resume(draft_t *self)
{
    void *piece = mem_resize(NULL, DIGEST_PIECE);

    for (int count = 0; count < RESUME_STEP && !draft_is_resumed(self); count++) {
        size_t stripe = self->stripes_resumed;
        uint64_t offset = draft_next(self, stripe);
        size_t size = leaves_piece_size(&self->leaves, offset);

        if (offset < draft_end(self, stripe) && fs_read_at(self->fd, piece, size, offset) &&
            leaves_confirm_piece(&self->leaves, offset, piece, size))
            self->received[stripe] += size;
        else
            self->stripes_resumed++;
    }
    free(piece);
    return !draft_is_resumed(self);
}

bool draft_has_piece(const draft_t *self, uint64_t offset)
{
    for (size_t stripe = 0; stripe < STRIPES; stripe++)
        if (offset < draft_end(self, stripe))
            return offset < draft_next(self, stripe);
    return false;
}

bool draft_is_whole(const draft_t *self)
{
    uint64_t received = 0;

    for (size_t stripe = 0; stripe < STRIPES; stripe++)
        received += self->received[stripe];
    return self->fd >= 0 && received == self->leaves.file_size;
}

bool draft_add(draft_t *self, size_t stripe, ProtobufCBinaryData piece, fault_t *fault)
{
    uint64_t offset = draft_next(self, stripe);

    if (lseek(self->fd, (off_t)offset, SEEK_SET) < 0 ||
        !fs_write_all(self->fd, piece.data, piece.len))
        return refuse_unwritable(self->path, fault);
    fs_pass_through(self->fd, offset, offset + piece.len);
    self->received[stripe] += piece.len;
    return true;
}

bool draft_complete(draft_t *self, const char *path, fault_t *fault)
{
    bool kept = fs_close(self->fd, true) && rename(self->path, path) == 0;

    self->fd = -1;
    return kept || refuse_unwritable(path, fault);
}
