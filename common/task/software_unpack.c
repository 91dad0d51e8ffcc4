#include "common/task/software_unpack.h"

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
    mode_t mask; /* the process's own */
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
        return fault_set(fault, FAULT_FAILED, "cannot read a pack of the job's software: %m");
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

static bool cannot_write(const char *path, fault_t *fault)
{
    return fault_set(fault, FAULT_FAILED, "cannot unpack '%.300s' of the job's software: %m", path);
}

static void writer_open(writer_t *self, const char *top)
{
    *self =
        (writer_t){open(top, O_PATH | O_DIRECTORY | O_CLOEXEC), .folder = -1, .mask = umask(022)};
}

static void writer_close(writer_t *self)
{
    umask(self->mask);
    fs_close_quietly(self->folder);
    fs_close_quietly(self->top);
    arena_clear(&self->arena);
}

bool software_list_drop(Pb__Manifest *list, const Pb__SoftwarePack *pack)
{
    for (size_t place = 0, dropped = 0; place < list->n_entries; place++) {
        Pb__FileEntry *entry = list->entries[place];

        if (dropped < pack->n_dropped && pack->dropped[dropped] == place) {
            entry->kind = PB__FILE_ENTRY__KIND__REMOVED;
            dropped++;
        } else if (entry->kind == PB__FILE_ENTRY__KIND__REMOVED) {
            return false;
        }
    }
    return true;
}

static Pb__Manifest *records_write(writer_t *self, arena_t *arena, ProtobufCBinaryData rest,
                                   const Pb__SoftwarePack *pack, fault_t *fault)
{
    VECTOR(const Pb__FileEntry *) records = {0};
    VECTOR(const uint8_t *) contents = {0};
    Pb__Manifest *list = WIRE_NEW(arena, manifest);
    bool going = true;

    while (going && rest.len > 0) {
        const uint8_t *data = NULL;
        const Pb__FileEntry *entry = software_pack_next(arena, &rest, &data);

        VECTOR_PUSH(records, entry);
        VECTOR_PUSH(contents, data);
        going = entry || malformed(fault);
    }
    if (going && records.count > 0) {
        list->entries = arena_copy(arena, records.at, records.count * sizeof *records.at);
        list->n_entries = records.count;
        software_list_drop(list, pack);
    }
    for (size_t i = 0; going && i < records.count; i++)
        going = records.at[i]->kind == PB__FILE_ENTRY__KIND__REMOVED ||
                record_write(self, records.at[i], contents.at[i]) ||
                cannot_write(records.at[i]->path, fault);
    free(records.at);
    free(contents.at);
    return going ? list : NULL;
}

Pb__Manifest *software_unpack(arena_t *arena, const char *top, int fd, const Pb__SoftwarePack *pack,
                              fault_t *fault)
{
    writer_t self;
    ProtobufCBinaryData plain = {0};

    writer_open(&self, top);

    Pb__Manifest *list = pack_expand(&self.arena, fd, &plain, fault)
                             ? records_write(&self, arena, plain, pack, fault)
                             : NULL;

    writer_close(&self);
    return list;
}

static bool piece_copy(writer_t *self, int other, const Pb__FileEntry *entry)
{
    uint8_t *data = mem_resize(NULL, entry->size + 1);
    int fd = openat(other, entry->path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    bool copied = fd >= 0 && fs_read_at(fd, data, entry->size, entry->offset) &&
                  record_write(self, entry, data);

    fs_close_quietly(fd);
    free(data);
    return copied;
}

/* The other folder's file serves as it is, unless it has more pieces, or this folder has further
 * ones. */
static bool file_take(writer_t *self, int other, Pb__FileEntry *const *pieces, size_t count)
{
    const char *path = pieces[0]->path;
    struct stat status;
    uint64_t size = 0;
    bool going = folder_enter(self, file_path_folder(&self->arena, path)) &&
                 fstatat(other, path, &status, AT_SYMLINK_NOFOLLOW) == 0;

    for (size_t i = 0; i < count; i++)
        size += pieces[i]->size;
    if (going && size == (uint64_t)status.st_size &&
        linkat(other, path, self->folder, basename(path), 0) == 0)
        return true;
    for (size_t i = 0; going && i < count; i++)
        going = piece_copy(self, other, pieces[i]);
    return going;
}

static int path_compare(const void *one, const void *other)
{
    return strcmp((*(Pb__FileEntry *const *)one)->path, (*(Pb__FileEntry *const *)other)->path);
}

bool software_unpack_from(const char *top, const char *other, Pb__FileEntry **records, size_t count,
                          fault_t *fault)
{
    writer_t self;
    bool going = true;

    writer_open(&self, top);
    qsort(records, count, sizeof *records, path_compare);

    int from = open(other, O_PATH | O_DIRECTORY | O_CLOEXEC);

    for (size_t first = 0, end = 0; going && first < count; first = end) {
        while (end < count && path_compare(&records[first], &records[end]) == 0)
            end++;
        going = (records[first]->kind == PB__FILE_ENTRY__KIND__FILE
                     ? file_take(&self, from, &records[first], end - first)
                     : record_write(&self, records[first], NULL)) ||
                cannot_write(records[first]->path, fault);
    }
    fs_close_quietly(from);
    writer_close(&self);
    return going;
}
