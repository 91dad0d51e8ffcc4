#include "common/files/digest.h"

#include "common/base/fs.h"

#include <errno.h>
#include <nettle/base16.h>
#include <pthread.h>
#include <sched.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#define THREADS_LIMIT 8

struct digester {
    merkle_tree_t tree; /* of the whole pieces */
    struct sha256_ctx piece;
    size_t piece_size;
};

digester_t *digester_new(void)
{
    digester_t *self = mem_zeroed(sizeof *self);

    merkle_leaf_begin(&self->piece);
    return self;
}

void digester_destroy(digester_t **self)
{
    if (*self)
        free((*self)->tree.nodes.at);
    free(*self);
    *self = NULL;
}

static digest_t piece_so_far(const digester_t *self)
{
    struct sha256_ctx copy = self->piece;
    digest_t leaf;

    sha256_digest(&copy, DIGEST_SIZE, leaf.bytes);
    return leaf;
}

static void piece_end(digester_t *self)
{
    merkle_add(&self->tree, piece_so_far(self));
    merkle_leaf_begin(&self->piece);
    self->piece_size = 0;
}

void digester_add(digester_t *self, const void *data, size_t size)
{
    for (size_t done = 0, step; done < size; done += step) {
        step = MIN(size - done, DIGEST_PIECE - self->piece_size);
        sha256_update(&self->piece, step, (const uint8_t *)data + done);
        self->piece_size += step;
        if (self->piece_size == DIGEST_PIECE)
            piece_end(self);
    }
}

bool digester_add_file(digester_t *self, int fd, uint64_t from, uint64_t to)
{
    uint8_t buffer[64 * KIB];

    for (size_t step; from < to; from += step) {
        step = MIN(sizeof buffer, to - from);
        if (!fs_read_at(fd, buffer, step, from))
            return false;
        digester_add(self, buffer, step);
    }
    return true;
}

/* Whole pieces of a file, for threads to take. They read in turn, to spare a disk the seeks. */
typedef struct {
    pthread_mutex_t turn;
    int fd, error;
    uint64_t from;
    size_t taken, count;
    digest_t *pieces;
} shared_t;

/* NULL when there is none left. */
static digest_t *shared_take(shared_t *shared, void *buffer)
{
    digest_t *piece = NULL;

    pthread_mutex_lock(&shared->turn);
    if (shared->taken < shared->count && !shared->error) {
        if (fs_read_at(shared->fd, buffer, DIGEST_PIECE,
                       shared->from + shared->taken * DIGEST_PIECE))
            piece = &shared->pieces[shared->taken++];
        else
            shared->error = errno;
    }
    pthread_mutex_unlock(&shared->turn);
    return piece;
}

static void *shared_work(void *shared)
{
    void *buffer = mem_resize(NULL, DIGEST_PIECE);

    for (digest_t *piece; (piece = shared_take(shared, buffer));)
        *piece = merkle_leaf(buffer, DIGEST_PIECE);
    free(buffer);
    return NULL;
}

static void shared_run(shared_t *shared)
{
    pthread_t helpers[THREADS_LIMIT - 1];
    size_t started = 0;
    cpu_set_t cores = {0};

    sched_getaffinity(0, sizeof cores, &cores);
    while (started + 1 < MIN(MIN((size_t)CPU_COUNT(&cores), shared->count), THREADS_LIMIT) &&
           pthread_create(&helpers[started], NULL, shared_work, shared) == 0)
        started++;
    shared_work(shared);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
}

bool digester_add_file_in_threads(digester_t *self, int fd, uint64_t from, uint64_t to)
{
    uint64_t start = MIN(from + (DIGEST_PIECE - self->piece_size) % DIGEST_PIECE, to);
    shared_t shared = {PTHREAD_MUTEX_INITIALIZER, fd, .from = start,
                       .count = (to - start) / DIGEST_PIECE};

    if (!digester_add_file(self, fd, from, start))
        return false;
    shared.pieces = mem_zeroed(shared.count * sizeof *shared.pieces);
    shared_run(&shared);
    for (size_t i = 0; i < shared.taken; i++)
        merkle_add(&self->tree, shared.pieces[i]);
    free(shared.pieces);
    errno = shared.error;
    return !shared.error && digester_add_file(self, fd, start + shared.count * DIGEST_PIECE, to);
}

uint64_t digester_size(const digester_t *self)
{
    return self->tree.leaves * DIGEST_PIECE + self->piece_size;
}

digest_t digester_peek(const digester_t *self)
{
    digest_t last = piece_so_far(self);

    return merkle_root(&self->tree, self->piece_size ? &last : NULL);
}

bool digester_has_piece(const digester_t *self, uint64_t index, const void *data, size_t size)
{
    digest_t found = merkle_leaf(data, size);
    digest_t given = index < self->tree.leaves ? self->tree.nodes.at[merkle_node_count(index)]
                                               : piece_so_far(self);

    return index <= self->tree.leaves && memcmp(&found, &given, sizeof found) == 0;
}

digest_t digester_finish(digester_t **self)
{
    digest_t digest = digester_peek(*self);

    digester_destroy(self);
    return digest;
}

merkle_tree_t digester_finish_tree(digester_t **self)
{
    if ((*self)->piece_size)
        piece_end(*self);

    merkle_tree_t tree = (*self)->tree;

    (*self)->tree.nodes.at = NULL;
    digester_destroy(self);
    return tree;
}

bool digester_confirms(digester_t **self, const uint8_t *digest)
{
    return memcmp(digester_finish(self).bytes, digest, DIGEST_SIZE) == 0;
}

digest_t digest_of(const void *data, size_t size)
{
    digester_t *digester = digester_new();

    digester_add(digester, data, size);
    return digester_finish(&digester);
}

bool digest_matches_file(const uint8_t *digest, int fd, uint64_t size)
{
    digester_t *digester = digester_new();
    bool read = digester_add_file(digester, fd, 0, size);

    return digester_confirms(&digester, digest) && read;
}

bool digest_confirms_piece(const uint8_t *digest, const digest_piece_t *piece)
{
    return piece->offset < piece->file_size && piece->offset % DIGEST_PIECE == 0 &&
           piece->size == MIN(piece->file_size - piece->offset, DIGEST_PIECE) &&
           piece->proof_size % DIGEST_SIZE == 0 &&
           merkle_verify((const digest_t *)digest, digest_piece_count(piece->file_size),
                         piece->offset / DIGEST_PIECE, merkle_leaf(piece->data, piece->size),
                         (const digest_t *)piece->proof, piece->proof_size / DIGEST_SIZE);
}

digest_name_t digest_name(const uint8_t *digest)
{
    digest_name_t name = {0};

    base16_encode_update(name.text, DIGEST_SIZE, digest);
    return name;
}

bool digest_parse(const char *name, digest_t *digest)
{
    size_t length = strlen(name);

    return length == sizeof(digest_name_t) - 1 &&
           sodium_hex2bin(digest->bytes, DIGEST_SIZE, name, length, NULL, NULL, NULL) == 0;
}
