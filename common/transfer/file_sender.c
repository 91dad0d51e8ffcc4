#include "common/transfer/file_sender.h"

file_sender_t file_sender_for_blob(const Pb__FileRef *file, uint64_t size)
{
    /* A large one may be there already, or a part of it. */
    return (file_sender_t){*file, {.size = size}, .ended = true, .must_probe = size > BULK_CHUNK};
}

file_sender_t file_sender_for_stream(const Pb__FileRef *file)
{
    return (file_sender_t){.file = *file};
}

void file_sender_grow(file_sender_t *self, file_extent_t extent, bool ended)
{
    self->latest = extent;
    self->ended |= ended;
}

bool file_sender_has_request(const file_sender_t *self)
{
    return !self->finish_sent && !self->probing &&
           (self->ended || self->must_probe || self->sent < self->latest.size);
}

void file_sender_stretch(file_sender_t *self, Pb__Put *put, uint64_t end)
{
    self->sent = end;
    put->finish = self->finish_sent = self->ended && end == self->goal.size;
}

transfer_mark_t file_sender_request(file_sender_t *self, Pb__Put *put, arena_t *arena)
{
    if (self->ended || self->must_probe || self->sent == self->goal.size)
        self->goal = self->latest;

    size_t size = self->must_probe ? 0 : MIN(self->goal.size - self->sent, BULK_CHUNK);

    put->file = &self->file;
    put->offset = self->sent;
    put->data = (ProtobufCBinaryData){size, arena_alloc(arena, size)};
    put->size = self->goal.size;
    if (self->file.digest.len == 0)
        put->digest = (ProtobufCBinaryData){DIGEST_SIZE, self->goal.digest.bytes};
    self->probing = self->must_probe;
    file_sender_stretch(self, put, self->sent + size);
    return (transfer_mark_t){put->offset, self->sent, put->finish};
}

transfer_step_t file_sender_on_reply(file_sender_t *self, transfer_mark_t mark,
                                     const Pb__Stored *stored, fault_t *fault)
{
    if (stored->complete && self->ended)
        return TRANSFER_DONE;
    self->confirmed = MIN(stored->size, self->goal.size);
    self->sent = MAX(self->sent, self->confirmed);
    self->must_probe = self->probing = false;
    if (stored->size < mark.end) { /* bytes were lost, or thrown away */
        file_sender_rewind(self);
        return TRANSFER_REWOUND;
    }
    if (!mark.finish)
        return TRANSFER_CONTINUES;
    fault_record(fault, FAULT_MANAGER, "the manager did not complete a file that was sent");
    return TRANSFER_FAILED;
}

void file_sender_rewind(file_sender_t *self)
{
    self->sent = self->confirmed;
    self->finish_sent = self->probing = false;
    self->must_probe = true;
}
