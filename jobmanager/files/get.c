/* A blob's reader checks all of it against its name, or each piece against its leaves. Of a stream,
 * a whole piece goes with its proof, for the reader to check; anything less is checked here, by way
 * of the piece that holds it.
 */
#include "common/base/fs.h"
#include "common/base/log.h"
#include "jobmanager/files/serving.h"
#include "jobmanager/files/trailer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static void reading_note(file_store_t *file_store, int fd, const Pb__Chunk *chunk)
{
    uint64_t from = chunk->offset, to = from + chunk->data.len;
    struct stat status;

    if (chunk->size < FS_PASSING_SIZE || fstat(fd, &status) != 0)
        return;

    reading_t *reading = &file_store->readings[status.st_ino % READINGS_KEPT];
    bool same = reading->inode == status.st_ino && reading->next < chunk->size;

    *reading = (reading_t){status.st_ino, to, same && (reading->shared || reading->next != from)};
    if (!reading->shared)
        fs_pass_through(fd, from, to);
}

static bool blob_get(const place_t *place, int fd, const Pb__Get *get, Pb__Chunk *chunk)
{
    chunk->size = (uint64_t)lseek(fd, 0, SEEK_END);
    if (get->offset >= chunk->size)
        return true;
    chunk->data.len = MIN(MIN(get->length, BULK_CHUNK), chunk->size - get->offset);
    chunk->data.data = arena_alloc(place->arena, chunk->data.len);
    return fs_read_at(fd, chunk->data.data, chunk->data.len, get->offset);
}

/* Reads the piece that holds the wanted bytes, and leaves those in the chunk. */
static bool piece_read(const place_t *place, int fd, const Pb__Get *get, Pb__Chunk *chunk,
                       digest_piece_t *piece)
{
    uint64_t skipped = get->offset % DIGEST_PIECE;

    piece->offset = get->offset - skipped;
    piece->size = MIN(piece->file_size - piece->offset, DIGEST_PIECE);

    uint8_t *data = arena_alloc(place->arena, piece->size);

    piece->data = data;
    chunk->data.data = data + skipped;
    chunk->data.len = MIN(MIN(get->length, piece->size - skipped), chunk->size - get->offset);
    return fs_read_at(fd, data, piece->size, piece->offset);
}

static bool stream_get(const place_t *place, int fd, const Pb__Get *get, Pb__Chunk *chunk)
{
    merkle_proof_t proof;
    trailer_t trailer;

    if (!trailer_read(fd, place->path, &trailer))
        return false;
    chunk->size = trailer.size;
    if (get->offset >= trailer.size)
        return true;

    digest_piece_t piece = {.file_size = trailer.size};

    if (!piece_read(place, fd, get, chunk, &piece) ||
        !trailer_prove(fd, &trailer, get->offset / DIGEST_PIECE, &proof))
        return false;
    piece.proof_size = proof.count * DIGEST_SIZE;
    piece.proof = arena_copy(place->arena, proof.path, piece.proof_size);
    if (chunk->data.len == piece.size) {
        chunk->proof = (ProtobufCBinaryData){piece.proof_size, (uint8_t *)piece.proof};
        chunk->digest.len = DIGEST_SIZE;
        chunk->digest.data = arena_copy(place->arena, &trailer.digest, DIGEST_SIZE);
    }
    errno = EBADMSG;
    return (chunk->digest.len && !get->damaged) ||
           digest_confirms_piece(trailer.digest.bytes, &piece);
}

/* Those of a damaged copy are not kept. Their reader finds that they are wrong, and says so. */
static bool blob_leaves_get(const place_t *place, int fd, const Pb__Get *get, Pb__Chunk *chunk)
{
    leaves_memo_t *memo = &place->file_store->leaves;
    const digest_t *digest = &place->name.digest;
    const leaves_t *leaves = leaves_memo_get(memo, digest, fd, (uint64_t)lseek(fd, 0, SEEK_END));

    if (!leaves)
        return false;
    leaves_answer(leaves, get, chunk, place->arena);
    if (get->offset + chunk->data.len >= leaves->hashes.count &&
        !leaves_have_digest(leaves, digest->bytes))
        leaves_memo_forget(memo, digest);
    return true;
}

static bool stream_leaves_get(const place_t *place, int fd, const Pb__Get *get, Pb__Chunk *chunk)
{
    leaves_t leaves = {0};
    bool read = trailer_read_leaves(fd, place->path, &leaves);

    if (read)
        leaves_answer(&leaves, get, chunk, place->arena);
    free(leaves.hashes.at);
    return read;
}

/* Of a running attempt's stream, as much as has its worker's digest. The worker still has it all,
 * so a damaged part only has to go. */
static void part_get(const place_t *place, const Pb__Get *get, Pb__Chunk *chunk)
{
    part_t *part = part_find(place->file_store, place->part);

    chunk->size = part ? part->confirmed : 0;
    if (!part || get->offset >= chunk->size)
        return;

    int fd = open(part->path, O_RDONLY | O_CLOEXEC);
    digest_piece_t piece = {.file_size = digester_size(part->digester)};

    if (fd >= 0 && fs_close(fd, piece_read(place, fd, get, chunk, &piece)) &&
        digester_has_piece(part->digester, get->offset / DIGEST_PIECE, piece.data, piece.size))
        return;
    log_fault("'%s' cannot be read or is damaged, so it is sent again: check the disk", part->path);
    part_empty(part);
    chunk->size = chunk->data.len = 0;
}

bool file_store_get(const place_t *place, const Pb__Get *get, Pb__Chunk *chunk)
{
    bool is_blob = !place->name.task && !get->file->backup;

    if (is_blob)
        file_store_put_back(place->arena, &place->name);
    if (get->damaged && is_blob)
        file_store_distrust(place->arena, &place->name);
    chunk->offset = get->offset;

    int fd = open(place->path, O_RDONLY | O_CLOEXEC);

    if (fd < 0 && errno == ENOENT && place->name.task && !get->damaged && !get->leaves) {
        part_get(place, get, chunk);
        return true;
    }
    if (fd < 0)
        return false;

    bool got = get->leaves ? (is_blob ? blob_leaves_get : stream_leaves_get)(place, fd, get, chunk)
                           : (is_blob ? blob_get : stream_get)(place, fd, get, chunk);
    int cause = errno;

    if (got && !get->leaves)
        reading_note(place->file_store, fd, chunk);
    close(fd);
    errno = cause;
    return got;
}
