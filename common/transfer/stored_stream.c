#include "common/transfer/stored_stream.h"

#include "common/files/digest.h"

Pb__FileRef stream_ref(uint64_t job, uint32_t task, uint32_t attempt, Pb__Stream stream)
{
    Pb__FileRef file = PB__FILE_REF__INIT;

    file.job = job;
    file.task = task;
    file.attempt = attempt;
    file.stream = stream;
    return file;
}

bool stream_chunk_is_sound(const Pb__Chunk *chunk, uint64_t offset, uint64_t stream_size)
{
    digest_piece_t piece = {stream_size,       offset,          chunk->data.data,
                            chunk->proof.data, chunk->data.len, chunk->proof.len};

    if (chunk->offset != offset || chunk->size != stream_size || chunk->data.len == 0)
        return false;
    if (chunk->digest.len == 0)
        return offset % DIGEST_PIECE != 0 || piece.size < MIN(stream_size - offset, DIGEST_PIECE);
    return chunk->digest.len == DIGEST_SIZE && digest_confirms_piece(chunk->digest.data, &piece);
}

char *stream_damage_words(arena_t *arena, const Pb__FileRef *file)
{
    static const char *const names[] = {"stdout", "stderr", "value", "result files"};

    if (file->backup)
        return "the backup was damaged on the manager's disk: check that disk, and try again";
    if (file->stream >= PB__STREAM__FIRST_SAVE)
        return arena_format(arena,
                            "the checkpoint of task %u of job %lu is damaged on the manager: the "
                            "one before, if there is one, takes its place",
                            file->task, file->job);
    return arena_format(arena,
                        "the %s of job %lu %s damaged on the manager, for task %u: 'jm retry %lu' "
                        "runs that task again",
                        names[file->stream], file->job,
                        file->stream == PB__STREAM__FILES ? "are" : "is", file->task, file->job);
}
