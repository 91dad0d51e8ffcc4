#include "common/digest.h"
#include "common/fs.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <sodium.h>
#include <string.h>
#include <sys/mman.h>

#define LARGEST (5 * MIB + 7)

static const size_t SIZES[] = {0, 1, 300, MIB - 1, MIB, MIB + 1, 2 * MIB, LARGEST};
static uint8_t bytes[LARGEST];

static int bytes_make(void)
{
    int fd = memfd_create("bytes", 0);

    randombytes_buf_deterministic(bytes, sizeof bytes, (uint8_t[randombytes_SEEDBYTES]){0});
    ck_assert(fs_write_all(fd, bytes, sizeof bytes));
    return fd;
}

START_TEST(a_digest_does_not_depend_on_how_the_bytes_come)
{
    int fd = bytes_make();

    for (size_t i = 0; i < COUNT_OF(SIZES); i++) {
        digest_t whole = digest_of(bytes, SIZES[i]);

        ck_assert(digest_matches_file(whole.bytes, fd, SIZES[i]));
        for (size_t j = 0; j <= i; j++) {
            digester_t *digester = digester_new();

            digester_add(digester, bytes, SIZES[j]);
            ck_assert(digester_add_file_in_threads(digester, fd, SIZES[j], SIZES[i]));
            ck_assert(digester_confirms(&digester, whole.bytes));
        }
    }
}
END_TEST

static bool checksum_confirms(size_t size, const digest_t *digest)
{
    digester_t *digester = digester_new_checking();

    digester_add(digester, bytes, size);
    return digester_confirms(&digester, digest->bytes);
}

START_TEST(the_checksum_alone_shows_damage)
{
    bytes_make();
    digest_t digest = digest_of(bytes, LARGEST);

    ck_assert(checksum_confirms(LARGEST, &digest));
    for (size_t i = 0; SIZES[i] < LARGEST; i++) {
        ck_assert(!checksum_confirms(SIZES[i], &digest));
        bytes[SIZES[i]] ^= 1;
        ck_assert(!checksum_confirms(LARGEST, &digest));
        bytes[SIZES[i]] ^= 1;
    }
    for (size_t i = 0; i < MIB; i++) { /* two pieces change places */
        uint8_t first = bytes[i];

        bytes[i] = bytes[MIB + i];
        bytes[MIB + i] = first;
    }
    ck_assert(!checksum_confirms(LARGEST, &digest));
}
END_TEST

START_TEST(the_hash_is_sha256_of_the_pieces_hashes)
{
    uint8_t pieces[2][crypto_hash_sha256_BYTES], expected[crypto_hash_sha256_BYTES];
    int fd = bytes_make();
    digest_t digest = digest_of(bytes, MIB + 5);

    crypto_hash_sha256(pieces[0], bytes, MIB);
    crypto_hash_sha256(pieces[1], bytes + MIB, 5);
    crypto_hash_sha256(expected, (uint8_t *)pieces, sizeof pieces);
    ck_assert_mem_eq(digest.bytes, expected, 24);
    digest.bytes[0] ^= 1;
    ck_assert(!digest_matches_file(digest.bytes, fd, MIB + 5));
}
END_TEST

START_TEST(a_short_file_is_an_error)
{
    digester_t *digester = digester_new();

    ck_assert(!digester_add_file_in_threads(digester, bytes_make(), 0, 8 * MIB));
    ck_assert_int_eq(errno, ENODATA);
    digester_finish(&digester);
}
END_TEST

UNIT_MAIN("digest", a_digest_does_not_depend_on_how_the_bytes_come, the_checksum_alone_shows_damage,
          the_hash_is_sha256_of_the_pieces_hashes, a_short_file_is_an_error)
