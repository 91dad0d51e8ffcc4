/* An attempt's FILES stream, as proto/files.proto describes it, and where its files belong. */
#pragma once

#include "common/digest.h"
#include "common/wire.h"
#include "proto/files.pb-c.h"

#include <limits.h>

#define RESULT_ENTRY_LIMIT (4 * PATH_MAX)

void result_entry_encode(const Pb__FileEntry *entry, bytes_t *stream);

/* Adds the next piece of a file that has `left` bytes to go. Gives its size, or 0 with errno. */
size_t result_bytes_read(int fd, uint64_t left, digester_t *digester, bytes_t *stream);

/* NULL if it is malformed, or is followed by more than `left` bytes. */
Pb__FileEntry *result_entry_decode(arena_t *arena, const void *bytes, size_t size, uint64_t left);

/* Its bytes and their digest. */
uint64_t result_body_size(const Pb__FileEntry *entry);

/* Where it goes if it cannot have its own path. Each `choice` from 1 gives another place. */
char *result_aside_path(arena_t *arena, uint64_t job, uint32_t task, unsigned choice,
                        const char *path, bool outside);
