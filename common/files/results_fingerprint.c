#include "common/files/results_fingerprint.h"

#include "common/base/fs.h"
#include "common/files/results_stream.h"

#include <endian.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ENTRIES_LIMIT 50000

typedef struct {
    int fd;
    const uint8_t *bytes; /* in place of the file */
    uint64_t size;
} source_t;

static bool source_read(const source_t *source, void *buffer, size_t size, uint64_t at)
{
    if (at > source->size || size > source->size - at)
        return false;
    return source->bytes ? memcpy(buffer, source->bytes + at, size) != NULL
                         : fs_read_at(source->fd, buffer, size, at);
}

/* Adds the entry at `*at` to `text`, less its time, and then its bytes' digest. Moves past it. */
static bool entry_describe(const source_t *source, uint64_t *at, arena_t *arena, bytes_t *text)
{
    uint8_t encoded[RESULT_ENTRY_LIMIT];
    digest_t digest = {0};
    uint32_t length;

    if (!source_read(source, &length, sizeof length, *at) ||
        (length = le32toh(length)) > sizeof encoded ||
        !source_read(source, encoded, length, *at + sizeof length))
        return false;
    *at += sizeof length + length;

    Pb__FileEntry *entry = result_entry_decode(arena, encoded, length, source->size - *at);

    if (!entry)
        return false;
    *at += result_body_size(entry);
    entry->modified = 0;
    entry->clocked = false;
    wire_encode(entry, text);

    bool read = !result_body_size(entry) ||
                source_read(source, &digest, sizeof digest, *at - sizeof digest);

    bytes_append(text, &digest, sizeof digest);
    return read;
}

/* No two entries have the same path, so none cancels another. */
static void source_fingerprint(const source_t *source, digest_t *fingerprint)
{
    bool sound = true;
    digest_t sum = {0};
    bytes_t text = {0};

    for (uint64_t at = 0, count = 0; sound && at < source->size; count++) {
        arena_t arena = {0};

        text.count = 0;
        sound = count < ENTRIES_LIMIT && entry_describe(source, &at, &arena, &text);
        arena_clear(&arena);

        digest_t one = sound ? digest_of(text.at, text.count) : sum;

        for (size_t i = 0; i < DIGEST_SIZE; i++)
            sum.bytes[i] ^= one.bytes[i];
    }
    if (sound)
        *fingerprint = sum;
    free(text.at);
}

void results_fingerprint(const char *path, uint64_t size, digest_t *fingerprint)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return;
    source_fingerprint(&(source_t){fd, NULL, size}, fingerprint);
    close(fd);
}

void results_fingerprint_bytes(const void *bytes, uint64_t size, digest_t *fingerprint)
{
    source_fingerprint(&(source_t){-1, bytes, size}, fingerprint);
}
