/* Pieces of files travel compressed where the link is the limit. Each is compressed alone, so
 * offsets, digests and stored files know nothing of it. Whoever sends the Puts or Gets decides,
 * with a link_gauge_t. */
#pragma once

#include "common/base/wire.h"

/* These leave the data plain if it would hardly shrink, or if this thread is so busy compressing
 * that the link would wait for it. A chunk is compressed only if its Get asks for that. */
void put_compress(arena_t *arena, Pb__Put *put);
void chunk_compress(arena_t *arena, const Pb__Get *get, Pb__Chunk *chunk);

/* These take plain data too. False if it is malformed, or would be over BULK_CHUNK bytes. */
bool put_expand(arena_t *arena, Pb__Put *put);
bool chunk_expand(arena_t *arena, Pb__Chunk *chunk);
