/* A file that its worker needs no more gets its trailer and a second name, and any other is copied.
 * Whatever is out of the ordinary is left to put.c, since the worker then sends the bytes. */
#include "jobmanager/files/take_local.h"

#include "common/base/fs.h"
#include "common/files/file_checksum.h"
#include "jobmanager/files/disk.h"
#include "jobmanager/files/serving.h"
#include "jobmanager/files/trailer.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const Pb__Put *put;
    char *path, *folder;
    int fd; /* of the file to be stored, or -1 */
} taking_t;

/* Reads all of `from`, and writes it to `to` unless that is the same. `digester` may be NULL. */
static bool bytes_pass(int from, int to, uint64_t size, digester_t *digester, uint64_t *checksum)
{
    file_checksum_t *summer = file_checksum_new();
    uint8_t *piece = mem_resize(NULL, DIGEST_PIECE);
    uint64_t done = 0;

    for (size_t step; done < size; done += step) {
        step = MIN(size - done, DIGEST_PIECE);
        if (!fs_read_at(from, piece, step, done) || (to != from && !fs_write_all(to, piece, step)))
            break;
        file_checksum_add(summer, piece, step);
        if (digester)
            digester_add(digester, piece, step);
        if (to != from)
            fs_pass_through(to, done, done + step);
    }
    free(piece);
    *checksum = file_checksum_finish(summer);
    return done == size;
}

/* The leaves of a file's writer spare hashing it again, if it still has that writer's checksum. */
static bool file_seal(const taking_t *self, int source)
{
    const Pb__Put *put = self->put;
    file_hashes_t given = {put->size, put->local->checksum, (digest_t *)put->local->leaves.data};
    bool has_leaves = put->local->leaves.len == file_hashes_leaves_size(&given);
    digester_t *digester = has_leaves ? NULL : digester_new();
    trailer_t trailer = {.size = put->size};
    bool read = bytes_pass(source, self->fd, put->size, digester, &trailer.checksum);
    merkle_tree_t tree = has_leaves ? file_hashes_tree(&given) : digester_finish_tree(&digester);

    trailer.digest = merkle_root(&tree, NULL);

    bool sealed = read && (!has_leaves || trailer.checksum == given.checksum) &&
                  memcmp(&trailer.digest, put->digest.data, DIGEST_SIZE) == 0 &&
                  trailer_write_tree(self->fd, self->path, &trailer, &tree);

    free(tree.nodes.at);
    return sealed;
}

static bool is_on_this_disk(const struct stat *file)
{
    struct stat folder;

    return stat(FILES_FOLDER, &folder) == 0 && folder.st_dev == file->st_dev;
}

/* Results may use half of the reserve, as in put.c. */
static bool file_prepare(taking_t *self, int source, uint64_t reserve)
{
    static _Atomic uint64_t promised; /* to the copies that all threads are making */
    const Pb__Put *put = self->put;
    struct stat status;

    if (fstat(source, &status) != 0 || !S_ISREG(status.st_mode) ||
        (uint64_t)status.st_size != put->size)
        return false;

    bool moves = put->local->movable && status.st_nlink == 1 && is_on_this_disk(&status);

    uint64_t copied = moves ? 0 : put->size;

    if (reserve / 2 + copied + atomic_fetch_add(&promised, copied) <= disk_free_bytes())
        self->fd = moves ? source : open(FILES_FOLDER, O_WRONLY | O_TMPFILE | O_CLOEXEC, 0600);

    bool sealed = self->fd >= 0 && file_seal(self, source);

    atomic_fetch_sub(&promised, copied);
    return sealed;
}

static bool taking_begin(taking_t *self, uint64_t reserve)
{
    const Pb__Put *put = self->put;

    if (put->digest.len != DIGEST_SIZE || put->size == 0 || put->size > OUTPUT_LIMIT ||
        access(self->path, F_OK) == 0)
        return false;

    int source =
        open(put->local->path, (put->local->movable ? O_RDWR : O_RDONLY) | O_NONBLOCK | O_CLOEXEC);
    bool begun = source >= 0 && file_prepare(self, source, reserve);

    if (source != self->fd)
        fs_close_quietly(source);
    return begun;
}

static bool taking_name(const taking_t *self, arena_t *arena)
{
    return fdatasync(self->fd) == 0 && file_store_folder_ensure(self->folder, FILES_FOLDER) &&
           linkat(AT_FDCWD, arena_format(arena, "/proc/self/fd/%d", self->fd), AT_FDCWD, self->path,
                  AT_SYMLINK_FOLLOW) == 0 &&
           file_store_name_keep(self->path, self->folder);
}

bool file_store_take_local(const stored_name_t *name, const Pb__Put *put, uint64_t reserve)
{
    arena_t arena = {0};
    taking_t taking = {put, stored_path(&arena, name),
                       file_store_folder_path(&arena, &name->folder), -1};
    bool taken = name->task && taking_begin(&taking, reserve) && taking_name(&taking, &arena);

    fs_close_quietly(taking.fd);
    arena_clear(&arena);
    return taken;
}

/* The path may mean another file here than to its sender, which the checksum shows. */
void file_store_take_piece(Pb__Put *put, arena_t *arena)
{
    const Pb__LocalFile *local = put->local;
    size_t size = MIN(local->length, BULK_CHUNK);
    uint8_t *bytes = arena_alloc(arena, size);
    struct stat status;
    bool is_file = stat(local->path, &status) == 0 && S_ISREG(status.st_mode);
    int fd = is_file ? open(local->path, O_RDONLY | O_CLOEXEC) : -1;

    put->local = NULL;
    if (fd >= 0 && fs_close(fd, fs_read_at(fd, bytes, size, local->offset)) &&
        file_checksum_of(bytes, size) == local->checksum)
        put->data = (ProtobufCBinaryData){size, bytes};
}
