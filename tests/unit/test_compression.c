/* Compressed pieces, and the gauge that decides when to use them. */
#include "common/net/compression.h"
#include "common/transfer/link_gauge.h"
#include "tests/unit/unit.h"

#include <sodium.h>
#include <string.h>

static arena_t arena;
static uint8_t piece[BULK_CHUNK];

static Pb__Chunk chunk_make(bool asked)
{
    Pb__Get get = PB__GET__INIT;
    Pb__Chunk chunk = PB__CHUNK__INIT;

    get.compress = asked;
    chunk.data = (ProtobufCBinaryData){sizeof piece, piece};
    chunk_compress(&arena, &get, &chunk);
    return chunk;
}

START_TEST(a_piece_shrinks_when_asked_and_comes_back)
{
    for (size_t i = 0; i < sizeof piece; i++)
        piece[i] = (uint8_t)(i % 251);
    ck_assert_uint_eq(chunk_make(false).plain_size, 0);

    Pb__Chunk chunk = chunk_make(true);

    ck_assert_uint_lt(chunk.data.len, KIB);
    ck_assert(chunk_expand(&arena, &chunk));
    ck_assert_uint_eq(chunk.data.len, sizeof piece);
    ck_assert_mem_eq(chunk.data.data, piece, sizeof piece);
}
END_TEST

START_TEST(random_bytes_stay_plain)
{
    randombytes_buf_deterministic(piece, sizeof piece, (uint8_t[randombytes_SEEDBYTES]){1});

    Pb__Chunk chunk = chunk_make(true);

    ck_assert_uint_eq(chunk.plain_size, 0);
    ck_assert_ptr_eq(chunk.data.data, piece);
}
END_TEST

START_TEST(a_piece_must_expand_to_just_its_stated_size)
{
    const Pb__Chunk sound = chunk_make(true);
    const uint32_t sizes[] = {1, BULK_CHUNK - 1, BULK_CHUNK + 1, UINT32_MAX};
    Pb__Chunk chunk;

    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        chunk = sound;
        chunk.plain_size = sizes[i];
        ck_assert(!chunk_expand(&arena, &chunk));
    }
    chunk = sound;
    chunk.data.len--;
    ck_assert(!chunk_expand(&arena, &chunk));
}
END_TEST

/* Moves pieces that shrink to an eighth, at so many bytes a microsecond. Counts those compressed.
 */
static unsigned link_run(link_gauge_t *gauge, int64_t *now, unsigned pieces, size_t rate)
{
    unsigned compressed = 0;

    for (unsigned i = 0; i < pieces; i++) {
        bool slow = link_gauge_is_slow(gauge, *now);
        size_t carried = slow ? BULK_CHUNK / 8 : BULK_CHUNK;
        int64_t sent_at = *now;

        *now += (int64_t)(carried / rate);
        link_gauge_note(gauge, sent_at, *now, carried, slow ? BULK_CHUNK : 0);
        compressed += slow;
    }
    return compressed;
}

START_TEST(only_slow_links_are_compressed)
{
    const size_t rates[] = {3, 12, 117, 300, 1200};

    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        link_gauge_t gauge = {0};
        int64_t now = SECOND;
        unsigned compressed = link_run(&gauge, &now, 1000, rates[i]);

        ck_assert(rates[i] < 125 ? compressed > 980 : compressed == 0);
        ck_assert_uint_eq(link_gauge_weigh(&gauge, now, BULK_CHUNK),
                          compressed ? BULK_CHUNK / COMPRESSED_WINDOWS : BULK_CHUNK);
    }
}
END_TEST

START_TEST(a_stall_is_ignored_and_a_change_is_followed)
{
    link_gauge_t gauge = {0};
    int64_t now = SECOND;

    ck_assert_uint_eq(link_run(&gauge, &now, 100, 1000) + link_run(&gauge, &now, 3, 1) +
                          link_run(&gauge, &now, 100, 1000),
                      0);
    ck_assert_uint_gt(link_run(&gauge, &now, 100, 12), 70);
    now += MINUTE;
    ck_assert_uint_eq(link_run(&gauge, &now, 100, 1000), 0);
}
END_TEST

UNIT_MAIN("compression", a_piece_shrinks_when_asked_and_comes_back, random_bytes_stay_plain,
          a_piece_must_expand_to_just_its_stated_size, only_slow_links_are_compressed,
          a_stall_is_ignored_and_a_change_is_followed)
