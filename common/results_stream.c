#include "common/results_stream.h"

#include "common/file_path.h"
#include "common/limits.h"

#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

void result_entry_encode(const Pb__FileEntry *entry, bytes_t *stream)
{
    uint32_t length = htole32((uint32_t)pb__file_entry__get_packed_size(entry));

    bytes_append(stream, &length, sizeof length);
    wire_encode(entry, stream);
}

size_t result_bytes_read(int fd, uint64_t left, digester_t *digester, bytes_t *stream)
{
    VECTOR_RESERVE(*stream, MIN(left, BULK_CHUNK));
    ssize_t got = read(fd, stream->at + stream->count, MIN(left, BULK_CHUNK));

    if (got == 0)
        errno = ENODATA;
    if (got <= 0)
        return 0;
    digester_add(digester, stream->at + stream->count, (size_t)got);
    stream->count += (size_t)got;
    return (size_t)got;
}

uint64_t result_body_size(const Pb__FileEntry *entry)
{
    return entry->kind == PB__FILE_ENTRY__KIND__FILE ? entry->size + DIGEST_SIZE : 0;
}

Pb__FileEntry *result_entry_decode(arena_t *arena, const void *bytes, size_t size, uint64_t left)
{
    Pb__FileEntry *entry = wire_decode_as(arena, &pb__file_entry__descriptor, bytes, size);
    bool valid = entry && *entry->path && file_path_is_plain(entry->path) &&
                 (unsigned)entry->kind <= PB__FILE_ENTRY__KIND__LINK &&
                 entry->size <= (entry->kind == PB__FILE_ENTRY__KIND__FILE ? OUTPUT_LIMIT : 0) &&
                 result_body_size(entry) <= left;

    return valid ? entry : NULL;
}

char *result_aside_path(arena_t *arena, uint64_t job, uint32_t task, unsigned choice,
                        const char *path, bool outside)
{
    return arena_format(arena, "jm-%" PRIu64 "%s/%u/%s%s", job,
                        choice > 1 ? arena_format(arena, ".%u", choice) : "", task,
                        outside ? "outside/" : "", path);
}
