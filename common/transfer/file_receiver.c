#include "common/transfer/file_receiver.h"

#include "common/transfer/stored_stream.h"

file_receiver_t file_receiver_for_stream(const Pb__FileRef *file, uint64_t offset, uint64_t size)
{
    return (file_receiver_t){*file, offset, offset, size,
                             .is_complete_stream = size != FILE_SIZE_UNKNOWN};
}

file_receiver_t file_receiver_for_blob(const Pb__FileRef *file, digester_t *digester)
{
    uint64_t had = digester_size(digester);

    return (file_receiver_t){
        *file, had, had, FILE_SIZE_UNKNOWN, .digester = digester, .resumed = had > 0};
}

void file_receiver_free(file_receiver_t *self)
{
    digester_destroy(&self->digester);
}

void file_receiver_seek(file_receiver_t *self, uint64_t offset, uint64_t until)
{
    self->asked = self->received = offset;
    self->until = until;
}

static uint64_t end_of(const file_receiver_t *self)
{
    return self->until ?: self->size;
}

bool file_receiver_has_request(const file_receiver_t *self)
{
    if (self->size == FILE_SIZE_UNKNOWN)
        return self->asked == self->received;
    return self->asked < end_of(self);
}

transfer_mark_t file_receiver_request(file_receiver_t *self, Pb__Get *get)
{
    get->file = &self->file;
    get->offset = self->asked;
    /* It ends where a piece does, since only a whole piece comes with a proof. */
    get->length = (uint32_t)MIN(end_of(self) - self->asked, BULK_CHUNK - self->asked % BULK_CHUNK);
    get->damaged = self->bad_blob || (self->bad_piece && self->asked == self->received);
    self->asked += get->length;
    return (transfer_mark_t){.start = get->offset, .end = self->asked};
}

void file_receiver_rewind(file_receiver_t *self)
{
    self->asked = self->received;
}

static transfer_step_t ask_again(file_receiver_t *self)
{
    file_receiver_rewind(self);
    return TRANSFER_REWOUND;
}

static transfer_step_t give_up(fault_t *fault, const char *why)
{
    fault_record(fault, FAULT_MANAGER, "%s", why);
    return TRANSFER_FAILED;
}

static bool chunk_is_sound(const file_receiver_t *self, transfer_mark_t mark,
                           const Pb__Chunk *chunk)
{
    if (self->is_complete_stream)
        return chunk->data.len == mark.end - mark.start &&
               stream_chunk_is_sound(chunk, mark.start, self->size);
    return chunk->digest.len == 0 || stream_chunk_is_sound(chunk, mark.start, chunk->size);
}

/* The second request for it has the manager check its own copy. */
static transfer_step_t on_bad_piece(file_receiver_t *self, fault_t *fault)
{
    arena_t arena = {0};
    transfer_step_t step = ask_again(self);

    if (self->bad_piece)
        step = give_up(fault, stream_damage_words(&arena, &self->file));
    self->bad_piece = true;
    arena_clear(&arena);
    return step;
}

static transfer_step_t on_end(file_receiver_t *self, fault_t *fault)
{
    file_receiver_rewind(self);
    if (!self->digester || digester_confirms(&self->digester, self->file.digest.data))
        return TRANSFER_DONE;
    if (self->resumed)
        return give_up(fault, "the part of a file that was here already is damaged");
    /* One more Get, for a single byte, carries the news. */
    self->bad_blob = true;
    self->received = 0;
    self->size = 1;
    return ask_again(self);
}

transfer_step_t file_receiver_on_reply(file_receiver_t *self, transfer_mark_t mark,
                                       const Pb__Chunk *chunk, ProtobufCBinaryData *bytes,
                                       fault_t *fault)
{
    *bytes = (ProtobufCBinaryData){0};
    if (self->bad_blob)
        return give_up(fault, BLOB_DAMAGED_WORDS);
    if (mark.start != self->received)
        return ask_again(self);
    if (!chunk_is_sound(self, mark, chunk))
        return on_bad_piece(self, fault);

    *bytes = chunk->data;
    self->bad_piece = false;
    self->received += bytes->len;
    if (self->digester)
        digester_add(self->digester, bytes->data, bytes->len);
    /* A growing stream is cut short if the manager has thrown its part away. */
    if (bytes->len == 0)
        self->size = self->received;
    else if (self->size == FILE_SIZE_UNKNOWN)
        self->size = chunk->size;
    if (self->received >= self->size)
        return on_end(self, fault);
    return self->received == mark.end ? TRANSFER_CONTINUES : ask_again(self);
}
