#include "common/files/results_fingerprint.h"

#include "common/base/fs.h"
#include "common/files/results_stream.h"

#include <endian.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define ENTRIES_LIMIT 50000

/* Adds the entry at `*at` to `text`, less its time, and then its bytes' digest. Moves past it. */
static bool entry_describe(int fd, uint64_t size, uint64_t *at, arena_t *arena, bytes_t *text)
{
    uint8_t encoded[RESULT_ENTRY_LIMIT];
    digest_t digest = {0};
    uint32_t length;

    if (!fs_read_at(fd, &length, sizeof length, *at) ||
        (length = le32toh(length)) > sizeof encoded ||
        !fs_read_at(fd, encoded, length, *at + sizeof length))
        return false;
    *at += sizeof length + length;

    Pb__FileEntry *entry =
        *at <= size ? result_entry_decode(arena, encoded, length, size - *at) : NULL;

    if (!entry)
        return false;
    *at += result_body_size(entry);
    entry->modified = 0;
    entry->clocked = false;
    wire_encode(entry, text);

    bool read =
        !result_body_size(entry) || fs_read_at(fd, &digest, sizeof digest, *at - sizeof digest);

    bytes_append(text, &digest, sizeof digest);
    return read;
}

/* No two entries have the same path, so none cancels another. */
void results_fingerprint(const char *path, uint64_t size, digest_t *fingerprint)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool sound = fd >= 0;
    digest_t sum = {0};
    bytes_t text = {0};

    for (uint64_t at = 0, count = 0; sound && at < size; count++) {
        arena_t arena = {0};

        text.count = 0;
        sound = count < ENTRIES_LIMIT && entry_describe(fd, size, &at, &arena, &text);
        arena_clear(&arena);

        digest_t one = sound ? digest_of(text.at, text.count) : sum;

        for (size_t i = 0; i < DIGEST_SIZE; i++)
            sum.bytes[i] ^= one.bytes[i];
    }
    if (sound)
        *fingerprint = sum;
    if (fd >= 0)
        close(fd);
    free(text.at);
}
