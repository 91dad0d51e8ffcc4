#include "worker/net/local_pieces.h"

#include "common/base/fs.h"

#include <fcntl.h>

local_pieces_t local_pieces_for(const char *address)
{
    local_pieces_t self = {0};

    self.is_on = local_key_read(address, &self.key);
    return self;
}

void local_pieces_ask(local_pieces_t *self, Pb__Get *get)
{
    if (self->is_on)
        get->local_key = (ProtobufCBinaryData){sizeof self->key, self->key.bytes};
}

ProtobufCBinaryData local_pieces_read(const local_pieces_t *self, const Pb__Chunk *reply,
                                      transfer_mark_t mark, arena_t *arena)
{
    if (!self->is_on || !reply->local)
        return reply->data;

    ProtobufCBinaryData piece = {mark.end - mark.start, arena_alloc(arena, mark.end - mark.start)};
    int fd = open(reply->local->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    if (fd < 0 || !fs_close(fd, fs_read_at(fd, piece.data, piece.len, mark.start)))
        piece.len = 0;
    return piece;
}
