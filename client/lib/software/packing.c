#include "client/lib/software/packing.h"

#include "client/lib/attach/file_version.h"
#include "common/base/fs.h"
#include "common/task/software_pack.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define THREADS_LIMIT 8
#define RECORD_OVERHEAD 48
#define SHOWN "the software"

typedef struct {
    packed_piece_t *const *pieces;
    sent_pack_t pack;
    bytes_t compressed;
    fault_t fault;
    pthread_t thread;
    bool has_thread;
} making_t;

uint64_t packing_weight(const software_piece_t *piece)
{
    const Pb__FileEntry *entry = &piece->entry;

    return RECORD_OVERHEAD + strlen(entry->path) + strlen(entry->target) + entry->size;
}

static bool source_read(const software_piece_t *piece, uint8_t *data, bool *lasts)
{
    const Pb__FileEntry *entry = &piece->entry;
    int fd = open(piece->source, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    bool settled = fd >= 0 && fstat(fd, &status) == 0 && file_version_settle(fd, &status);
    bool read =
        fd >= 0 && fs_read_at(fd, data, entry->size, entry->offset) && fstat(fd, &status) == 0;

    if (read && fs_nanoseconds(status.st_mtim) != entry->modified) {
        errno = ENODATA;
        read = false;
    }
    *lasts = read && settled && file_version_is_same(fd, piece->version);
    fs_close_quietly(fd);
    return read;
}

static bool piece_read(const software_piece_t *piece, uint8_t *data, piece_reading_t *reading)
{
    reading->lasts = true;
    if (piece->entry.size && !source_read(piece, data, &reading->lasts))
        return false;
    reading->checksum = XXH3_64bits(data, piece->entry.size);
    return true;
}

bool packing_read(const software_piece_t *piece, piece_reading_t *reading)
{
    uint8_t *data = mem_resize(NULL, piece->entry.size + 1);
    bool read = piece_read(piece, data, reading);

    free(data);
    return read;
}

static bool records_add(making_t *self, bytes_t *plain)
{
    VECTOR_RESERVE(*plain, self->pack.weight);
    for (size_t i = 0; i < self->pack.count; i++) {
        const software_piece_t *piece = self->pieces[i]->piece;

        if (!piece_read(piece, software_pack_add(plain, &piece->entry), &self->pieces[i]->reading))
            return fault_set(&self->fault, FAULT_INPUT, "cannot send '%s': %s", piece->source,
                             errno == ENODATA || errno == ENOENT
                                 ? "it changed while it was being read. Submit again once "
                                   "nothing is being installed"
                                 : strerror(errno));
    }
    return true;
}

/* An environment has near copies of large files, which the usual window is too short to find. */
static size_t pack_compress(bytes_t *compressed, const bytes_t *plain)
{
    ZSTD_CCtx *context = ZSTD_createCCtx();

    VECTOR_RESERVE(*compressed, ZSTD_compressBound(plain->count));
    ZSTD_CCtx_setParameter(context, ZSTD_c_enableLongDistanceMatching, 1);

    size_t size =
        ZSTD_compress2(context, compressed->at, compressed->capacity, plain->at, plain->count);

    ZSTD_freeCCtx(context);
    return size;
}

static void *pack_make(void *context)
{
    making_t *self = context;
    bytes_t plain = {0}, *compressed = &self->compressed;

    if (records_add(self, &plain)) {
        self->pack.size = pack_compress(compressed, &plain);
        if (ZSTD_isError(self->pack.size))
            fault_record(&self->fault, FAULT_FAILED, "cannot compress the software: %s",
                         ZSTD_getErrorName(self->pack.size));
        else
            self->pack.digest = digest_of(compressed->at, self->pack.size);
    }
    free(plain.at);
    return NULL;
}

/* Takes the first of the pieces, and gives their number. */
static size_t making_begin(making_t *self, packed_piece_t *const *pieces, size_t count, size_t pack)
{
    size_t taken = 0;

    *self = (making_t){.pieces = pieces};
    for (; taken < count && self->pack.weight < SOFTWARE_PACK_TYPICAL; taken++) {
        pieces[taken]->pack = (uint32_t)pack;
        pieces[taken]->place = (uint32_t)taken;
        self->pack.weight += packing_weight(pieces[taken]->piece);
    }
    self->pack.count = taken;
    self->has_thread = pthread_create(&self->thread, NULL, pack_make, self) == 0;
    if (!self->has_thread)
        pack_make(self);
    return taken;
}

static bool compressed_read(void *making, uint64_t offset, void *buffer, size_t size)
{
    memcpy(buffer, ((making_t *)making)->compressed.at + offset, size);
    return true;
}

Pb__FileRef packing_ref(const software_sender_t *sender, const digest_t *pack)
{
    Pb__FileRef file = bulk_blob_ref(sender->job_key, pack);

    file.spare = sender->spare;
    return file;
}

static bool made_send(software_sender_t *sender, making_t *made)
{
    Pb__FileRef file = packing_ref(sender, &made->pack.digest);

    if (made->fault.kind != FAULT_NONE) {
        *error_fault() = made->fault;
        return false;
    }
    if (!bulk_put(sender->jm, &file, made->pack.size, compressed_read, made,
                  (bulk_shown_t){&sender->meter, SHOWN}))
        return error_is(FAULT_INTERRUPTED) ? false : error_prefix("cannot send " SHOWN);
    sender->meter.before += made->pack.weight;
    sender->sent += made->pack.size;
    meter_show(&sender->meter, "sending", SHOWN, 0);
    return cluster_go_on(sender->jm);
}

/* One more than there are cores, since one pack is being sent and not made. */
static size_t packs_at_once(void)
{
    cpu_set_t cpus;
    int count = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;

    return (size_t)MIN(count + 1, THREADS_LIMIT);
}

bool packing_send(software_sender_t *sender, packed_piece_t *const *pieces, size_t count,
                  sent_packs_t *packs)
{
    making_t ring[THREADS_LIMIT];
    size_t width = packs_at_once(), first = packs->count, begun = 0, taken = 0;
    bool going = true;

    for (size_t ended = 0; ended < begun || (going && taken < count); ended++) {
        for (; going && taken < count && begun < ended + width; begun++)
            taken +=
                making_begin(&ring[begun % width], pieces + taken, count - taken, first + begun);

        making_t *made = &ring[ended % width];

        if (made->has_thread)
            pthread_join(made->thread, NULL);
        going = going && made_send(sender, made);
        VECTOR_PUSH(*packs, made->pack);
        free(made->compressed.at);
    }
    return going;
}
