#include "worker/files/unpack.h"

#include "common/base/fs.h"
#include "common/files/file_path.h"
#include "common/task/software_pack.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

typedef struct {
    int top;
    int folder; /* the one last used, or -1 */
    const char *folder_path;
    arena_t arena;
} writer_t;

static bool malformed(fault_t *fault)
{
    return fault_set(fault, FAULT_FAILED, "a pack of the job's software is malformed");
}

static bool pack_expand(arena_t *arena, int fd, ProtobufCBinaryData *plain, fault_t *fault)
{
    struct stat status;

    if (fstat(fd, &status) != 0 || (uint64_t)status.st_size > SOFTWARE_PACK_LIMIT)
        return malformed(fault);

    size_t size = (size_t)status.st_size;
    void *compressed = arena_alloc(arena, size);

    if (!fs_read_at(fd, compressed, size, 0))
        return fault_set(fault, FAULT_FAILED, "the worker cannot read its cache: %m");
    plain->len = ZSTD_getFrameContentSize(compressed, size);
    if (plain->len > SOFTWARE_PACK_LIMIT)
        return malformed(fault);
    plain->data = arena_alloc(arena, plain->len);
    return ZSTD_decompress(plain->data, plain->len, compressed, size) == plain->len ||
           malformed(fault);
}

/* Makes it if need be, since a folder's own record may be in a later pack. */
static bool folder_enter(writer_t *self, const char *path)
{
    if (self->folder >= 0 && strcmp(self->folder_path, path) == 0)
        return true;
    fs_close_quietly(self->folder);
    self->folder = fcntl(self->top, F_DUPFD_CLOEXEC, 0);
    self->folder_path = path;

    char *rest = *path ? arena_string(&self->arena, path) : NULL;

    for (const char *name; self->folder >= 0 && (name = strsep(&rest, "/"));) {
        const int flags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
        int next = openat(self->folder, name, flags);

        if (next < 0 && errno == ENOENT && mkdirat(self->folder, name, 0755) == 0)
            next = openat(self->folder, name, flags);
        fs_close_quietly(self->folder);
        self->folder = next;
    }
    return self->folder >= 0;
}

/* Python takes a module's bytecode only if the source's time is as it was. */
static bool piece_write(int folder, const Pb__FileEntry *entry, const uint8_t *data)
{
    const struct timespec times[] = {fs_timespec(entry->modified), fs_timespec(entry->modified)};
    int fd = openat(folder, basename(entry->path), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC,
                    entry->mode & S_IXUSR ? 0755 : 0644);

    return fd >= 0 &&
           fs_close(fd, (!entry->offset || lseek(fd, (off_t)entry->offset, SEEK_SET) >= 0) &&
                            fs_write_all(fd, data, entry->size) && futimens(fd, times) == 0);
}

static bool record_write(writer_t *self, const Pb__FileEntry *entry, const uint8_t *data)
{
    if (entry->kind == PB__FILE_ENTRY__KIND__FOLDER)
        return folder_enter(self, entry->path);
    if (!folder_enter(self, file_path_folder(&self->arena, entry->path)))
        return false;
    return entry->kind == PB__FILE_ENTRY__KIND__LINK
               ? symlinkat(entry->target, self->folder, basename(entry->path)) == 0
               : piece_write(self->folder, entry, data);
}

static bool records_write(writer_t *self, ProtobufCBinaryData rest, const Pb__SoftwarePack *pack,
                          fault_t *fault)
{
    size_t dropped = 0;

    for (uint32_t place = 0; rest.len > 0; place++) {
        const uint8_t *data;
        const Pb__FileEntry *entry = software_pack_next(&self->arena, &rest, &data);

        if (!entry)
            return malformed(fault);
        if (dropped < pack->n_dropped && pack->dropped[dropped] == place)
            dropped++;
        else if (!record_write(self, entry, data))
            return fault_set(fault, FAULT_FAILED,
                             "the worker cannot unpack '%.300s' of the job's software: %m",
                             entry->path);
    }
    return true;
}

bool unpack_software(int top, int fd, const Pb__SoftwarePack *pack, fault_t *fault)
{
    writer_t self = {top, .folder = -1};
    ProtobufCBinaryData plain = {0};
    mode_t mask = umask(022);
    bool written =
        pack_expand(&self.arena, fd, &plain, fault) && records_write(&self, plain, pack, fault);

    umask(mask);
    fs_close_quietly(self.folder);
    arena_clear(&self.arena);
    return written;
}
