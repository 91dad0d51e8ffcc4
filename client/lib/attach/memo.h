/* Small files in the user's cache folder, which spare work and may go at any time. One that is
 * damaged reads as missing, and a failure to write is ignored. */
#pragma once

#include "common/base/arena.h"

#include <stdbool.h>

typedef struct {
    const char *folder;
    bool grown;
} memos_t;

memos_t memos_open(arena_t *arena);

/* Removes the least recently used, beyond a limit. */
void memos_close(const memos_t *self);

/* Gives bytes to free(), or none. */
bytes_t memo_read(const memos_t *self, const char *name);

/* Whoever writes last wins. */
void memo_write(memos_t *self, const char *name, const void *data, size_t size);
