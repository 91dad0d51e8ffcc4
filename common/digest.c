#include "common/digest.h"

#include "common/fs.h"
#include "common/limits.h"
#include "common/mem.h"

#define XXH_INLINE_ALL

#include <errno.h>
#include <nettle/base16.h>
#include <nettle/sha2.h>
#include <pthread.h>
#include <sched.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#define PIECE_SIZE MIB
#define HASH_SIZE (DIGEST_SIZE - sizeof(XXH64_canonical_t))
#define THREADS_LIMIT 8

typedef struct {
    uint8_t hash[SHA256_DIGEST_SIZE];
    XXH64_canonical_t checksum;
} piece_t;

struct digester {
    bool hashes;
    struct sha256_ctx hash, piece_hash;
    XXH64_hash_t checksum;
    XXH3_state_t *piece_checksum;
    size_t piece_size;
};

digester_t *digester_new_checking(void)
{
    digester_t *self = mem_zeroed(sizeof *self + alignof(XXH3_state_t) + sizeof(XXH3_state_t));
    size_t padding = -(uintptr_t)(self + 1) % alignof(XXH3_state_t);

    sha256_init(&self->hash);
    sha256_init(&self->piece_hash);
    self->piece_checksum = (void *)((char *)(self + 1) + padding);
    XXH3_64bits_reset(self->piece_checksum);
    return self;
}

digester_t *digester_new(void)
{
    digester_t *self = digester_new_checking();

    self->hashes = true;
    return self;
}

static void piece_extend(digester_t *self, const void *data, size_t size)
{
    if (self->hashes)
        sha256_update(&self->piece_hash, size, data);
    XXH3_64bits_update(self->piece_checksum, data, size);
    self->piece_size += size;
}

static piece_t piece_end(digester_t *self)
{
    piece_t piece;

    sha256_digest(&self->piece_hash, sizeof piece.hash, piece.hash);
    XXH64_canonicalFromHash(&piece.checksum, XXH3_64bits_digest(self->piece_checksum));
    XXH3_64bits_reset(self->piece_checksum);
    self->piece_size = 0;
    return piece;
}

static void piece_append(digester_t *self, piece_t piece)
{
    sha256_update(&self->hash, sizeof piece.hash, piece.hash);
    self->checksum = XXH3_64bits_withSeed(&piece.checksum, sizeof piece.checksum, self->checksum);
}

void digester_add(digester_t *self, const void *data, size_t size)
{
    for (size_t done = 0, step; done < size; done += step) {
        step = MIN(size - done, PIECE_SIZE - self->piece_size);
        piece_extend(self, (const char *)data + done, step);
        if (self->piece_size == PIECE_SIZE)
            piece_append(self, piece_end(self));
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
    piece_t *pieces;
} shared_t;

/* NULL when there is none left. */
static piece_t *shared_take(shared_t *shared, void *buffer)
{
    piece_t *piece = NULL;

    pthread_mutex_lock(&shared->turn);
    if (shared->taken < shared->count && !shared->error) {
        if (fs_read_at(shared->fd, buffer, PIECE_SIZE, shared->from + shared->taken * PIECE_SIZE))
            piece = &shared->pieces[shared->taken++];
        else
            shared->error = errno;
    }
    pthread_mutex_unlock(&shared->turn);
    return piece;
}

static void *shared_work(void *shared)
{
    digester_t *own = digester_new();
    void *buffer = mem_resize(NULL, PIECE_SIZE);

    for (piece_t *piece; (piece = shared_take(shared, buffer));) {
        piece_extend(own, buffer, PIECE_SIZE);
        *piece = piece_end(own);
    }
    free(buffer);
    free(own);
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
    uint64_t start = MIN(from + (PIECE_SIZE - self->piece_size) % PIECE_SIZE, to);
    shared_t shared = {PTHREAD_MUTEX_INITIALIZER, fd, .from = start,
                       .count = (to - start) / PIECE_SIZE};

    if (!digester_add_file(self, fd, from, start))
        return false;
    shared.pieces = mem_zeroed(shared.count * sizeof *shared.pieces);
    shared_run(&shared);
    for (size_t i = 0; i < shared.taken; i++)
        piece_append(self, shared.pieces[i]);
    free(shared.pieces);
    errno = shared.error;
    return !shared.error && digester_add_file(self, fd, start + shared.count * PIECE_SIZE, to);
}

digest_t digester_finish(digester_t **self_at)
{
    digester_t *self = *self_at;
    digest_t digest;

    if (self->piece_size > 0)
        piece_append(self, piece_end(self));
    sha256_digest(&self->hash, HASH_SIZE, digest.bytes);
    XXH64_canonicalFromHash((XXH64_canonical_t *)(digest.bytes + HASH_SIZE), self->checksum);
    free(self);
    *self_at = NULL;
    return digest;
}

bool digester_confirms(digester_t **self, const uint8_t *digest)
{
    size_t skipped = (*self)->hashes ? 0 : HASH_SIZE;
    digest_t found = digester_finish(self);

    return memcmp(found.bytes + skipped, digest + skipped, DIGEST_SIZE - skipped) == 0;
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

digest_name_t digest_name(const uint8_t *digest)
{
    digest_name_t name = {0};

    base16_encode_update(name.text, DIGEST_SIZE, digest);
    return name;
}
