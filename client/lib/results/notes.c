#include "client/lib/results/notes.h"

#include "client/lib/connection/cluster.h"
#include "common/base/limits.h"

#include <endian.h>
#include <sodium.h>
#include <string.h>

#define PIECE_SIZE (MAIL_SIZE_LIMIT - sizeof(piece_t))

bool notes_begin(notes_cutter_t *self, const jm_message_t *messages, size_t count)
{
    *self = (notes_cutter_t){messages, .count = count};
    for (size_t i = 0; i < count; i++)
        if (messages[i].data.size > JM_MESSAGE_LIMIT)
            return error_set(FAULT_INPUT, "a message can have at most %lu MiB",
                             JM_MESSAGE_LIMIT / MIB);
    return true;
}

static ProtobufCBinaryData piece_cut(piece_t *piece, jm_bytes_t whole, arena_t *arena)
{
    size_t start = piece->index * PIECE_SIZE, size = MIN(whole.size - start, PIECE_SIZE);
    uint8_t *bytes = arena_alloc(arena, sizeof(piece_t) + size);

    if (start == 0) {
        randombytes_buf(&piece->message, sizeof piece->message);
        piece->count = (uint32_t)howmany(whole.size, PIECE_SIZE);
    }

    piece_t header = {piece->message, htole32(piece->index), htole32(piece->count)};

    memcpy(mempcpy(bytes, &header, sizeof header), (const uint8_t *)whole.data + start, size);
    piece->index = (piece->index + 1) % piece->count;
    return (ProtobufCBinaryData){sizeof header + size, bytes};
}

static Pb__Note *note_cut(notes_cutter_t *self, arena_t *arena)
{
    jm_bytes_t data = self->messages->data;
    Pb__Note *note = WIRE_NEW(arena, note);

    note->to_task = self->messages->to_task;
    note->tag = self->messages->tag;
    note->more = data.size > MAIL_SIZE_LIMIT;
    note->data = note->more
                     ? piece_cut(&self->piece, data, arena)
                     : (ProtobufCBinaryData){data.size, arena_copy(arena, data.data, data.size)};
    if (self->piece.index == 0) {
        self->messages++;
        self->count--;
    }
    return note;
}

void notes_cut(notes_cutter_t *self, Pb__Send *send, arena_t *arena)
{
    size_t most = MIN(self->count, NOTES_AT_ONCE);

    send->notes = arena_alloc(arena, most * sizeof(Pb__Note *));
    for (size_t size = 0; notes_remain(self) && send->n_notes < most && size < PAGE_BYTES;) {
        send->notes[send->n_notes] = note_cut(self, arena);
        size += send->notes[send->n_notes++]->data.len;
    }
}
