#include "common/net/compression.h"

#include "common/base/clock.h"

#include <zstd.h>

#define LEVEL 1
#define SHORTEST KIB
#define REST_OWED_LIMIT (50 * MILLISECOND)

/* A thread spends at most three quarters of its time on this. One that serves many would otherwise
 * be their limit, while each of them takes its own share for a slow link. */
static _Thread_local int64_t rested_at;

static uint32_t data_compress(arena_t *arena, ProtobufCBinaryData *data)
{
    int64_t began = clock_steady();
    size_t plain = data->len, room = plain - plain / 16;

    if (plain < SHORTEST || rested_at - began > REST_OWED_LIMIT)
        return 0;

    uint8_t *shrunk = arena_alloc(arena, room);
    size_t size = ZSTD_compress(shrunk, room, data->data, plain, LEVEL);

    rested_at = MAX(rested_at, began) + (clock_steady() - began) * 4 / 3;
    if (ZSTD_isError(size))
        return 0;
    *data = (ProtobufCBinaryData){size, shrunk};
    return (uint32_t)plain;
}

static bool data_expand(arena_t *arena, ProtobufCBinaryData *data, uint32_t *plain_size)
{
    if (*plain_size == 0)
        return true;
    if (*plain_size > BULK_CHUNK)
        return false;

    uint8_t *plain = arena_alloc(arena, *plain_size);

    if (ZSTD_decompress(plain, *plain_size, data->data, data->len) != *plain_size)
        return false;
    *data = (ProtobufCBinaryData){*plain_size, plain};
    *plain_size = 0;
    return true;
}

void put_compress(arena_t *arena, Pb__Put *put)
{
    put->plain_size = data_compress(arena, &put->data);
}

void chunk_compress(arena_t *arena, const Pb__Get *get, Pb__Chunk *chunk)
{
    if (get->compress)
        chunk->plain_size = data_compress(arena, &chunk->data);
}

bool put_expand(arena_t *arena, Pb__Put *put)
{
    return data_expand(arena, &put->data, &put->plain_size);
}

bool chunk_expand(arena_t *arena, Pb__Chunk *chunk)
{
    return data_expand(arena, &chunk->data, &chunk->plain_size);
}
