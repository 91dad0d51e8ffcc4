#include "common/base/fs.h"
#include "common/files/digest.h"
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

static digest_t sha256_of(uint8_t prefix, const void *data, size_t size)
{
    crypto_hash_sha256_state state;
    digest_t digest;

    crypto_hash_sha256_init(&state);
    crypto_hash_sha256_update(&state, &prefix, 1);
    crypto_hash_sha256_update(&state, data, size);
    crypto_hash_sha256_final(&state, digest.bytes);
    return digest;
}

/* RFC 9162's MTH as it defines it, with another library's SHA-256. Adds the PATH of the piece at
 * `wanted`, if that is among these bytes. */
// NOLINTNEXTLINE(misc-no-recursion)
static digest_t reference(const uint8_t *data, size_t size, const uint8_t *wanted,
                          merkle_proof_t *proof)
{
    size_t left = DIGEST_PIECE;

    if (size <= DIGEST_PIECE)
        return sha256_of(0, data, size);
    while (2 * left < size)
        left *= 2;

    digest_t halves[2];

    halves[0] = reference(data, left, wanted, proof);
    halves[1] = reference(data + left, size - left, wanted, proof);
    if (wanted >= data && wanted < data + size)
        proof->path[proof->count++] = halves[wanted < data + left];
    return sha256_of(1, halves, sizeof halves);
}

static digest_t node_at(void *tree, uint64_t place)
{
    return ((merkle_tree_t *)tree)->nodes.at[place];
}

/* The leaves and roots are Certificate Transparency's test vectors. */
START_TEST(the_tree_has_the_published_roots)
{
    static const char *const leaves[] = {"",   "\0",   "\x10",     " !",
                                         "01", "@ABC", "PQRSTUVW", "`abcdefghijklmno"};
    static const char *const roots[] = {
        "6e340b9cffb37a989ca544e6bb780a2c78901d3fb33738768511a30617afa01d",
        "fac54203e7cc696cf0dfcb42c92a1d9dbaf70ad9e621f4bd8d98662f00e3c125",
        "aeb6bcfe274b70a14fb067a5e5578264db0fa9b51af5e0ba159158f329e06e77",
        "d37ee418976dd95753c1c73862b9398fa2a2cf9b4ff0fdfe8b30cd95209614b7",
        "4e3bbb1f7b478dcfe71fb631631519a3bca12c9aefca1612bfce4c13a86264d4",
        "76e67dadbcdf1e10e1b74ddc608abd2f98dfb16fbce75277b5232a127f2087ef",
        "ddb89be403809e325750d3d263cd78929c2942b7942a34b77e122c9594a74c8c",
        "5dc9da79a70659a9ad559cb701ded9a2ab9d823aad2f4960cfe370eff4604328"};
    merkle_tree_t tree = {0};
    digest_name_t name = digest_name(digest_of("", 0).bytes);

    ck_assert_str_eq(name.text, "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
    for (size_t i = 0; i < COUNT_OF(leaves); i++) {
        merkle_add(&tree, merkle_leaf(leaves[i], i == 1 ? 1 : strlen(leaves[i])));
        name = digest_name(merkle_root(&tree, NULL).bytes);
        ck_assert_str_eq(name.text, roots[i]);
    }
    free(tree.nodes.at);
}
END_TEST

static void wrong_pieces_try(const digest_t *digest, digest_piece_t right, merkle_proof_t *proof)
{
    digest_piece_t wrong[] = {right, right, right, right};

    wrong[0].size--;
    wrong[1].offset ^= DIGEST_PIECE;
    wrong[2].proof_size += DIGEST_SIZE;
    wrong[3].proof_size = right.proof_size ? right.proof_size - DIGEST_SIZE : 1;
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        ck_assert(!digest_confirms_piece(digest->bytes, &wrong[i]));
    bytes[right.offset] ^= 1;
    ck_assert(!digest_confirms_piece(digest->bytes, &right));
    bytes[right.offset] ^= 1;
    proof->path[0].bytes[0] ^= 1;
    ck_assert(proof->count == 0 || !digest_confirms_piece(digest->bytes, &right));
}

START_TEST(each_piece_is_checked_on_its_own)
{
    bytes_make();
    for (size_t size = 5; size < 12 * DIGEST_PIECE; size += DIGEST_PIECE) {
        digester_t *digester = digester_new();

        digester_add(digester, bytes, size);

        merkle_tree_t tree = digester_finish_tree(&digester);
        digest_t digest = digest_of(bytes, size);

        for (size_t at = 0; at < size; at += DIGEST_PIECE) {
            merkle_proof_t proof = {0}, wanted = {0};
            digest_t root = reference(bytes, size, bytes + at, &wanted);

            merkle_prove(node_at, &tree, tree.leaves, at / DIGEST_PIECE, &proof);
            ck_assert_mem_eq(&root, &digest, sizeof root);
            ck_assert_mem_eq(&proof, &wanted, sizeof proof);

            digest_piece_t piece = {size,
                                    at,
                                    bytes + at,
                                    (uint8_t *)proof.path,
                                    MIN(size - at, DIGEST_PIECE),
                                    proof.count * DIGEST_SIZE};

            ck_assert(digest_confirms_piece(digest.bytes, &piece));
            wrong_pieces_try(&digest, piece, &proof);
        }
        free(tree.nodes.at);
    }
}
END_TEST

START_TEST(a_digester_knows_the_pieces_that_it_was_given)
{
    digester_t *digester = digester_new();

    bytes_make();
    digester_add(digester, bytes, 3 * DIGEST_PIECE + 9);
    for (size_t i = 0; i < 5; i++)
        for (size_t j = 0; j < 4; j++)
            ck_assert_int_eq(
                digester_has_piece(digester, i, bytes + j * DIGEST_PIECE, j < 3 ? DIGEST_PIECE : 9),
                i == j);
    digester_destroy(&digester);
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

UNIT_MAIN("digest", a_digest_does_not_depend_on_how_the_bytes_come,
          the_tree_has_the_published_roots, each_piece_is_checked_on_its_own,
          a_digester_knows_the_pieces_that_it_was_given, a_short_file_is_an_error)
