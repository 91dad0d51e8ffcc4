#include "common/files/results_stream.h"

#include "common/base/fs.h"
#include "common/files/file_path.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

bool result_refuse_unread(const char *path, fault_t *fault)
{
    return fault_set(fault, FAULT_FAILED, "the worker cannot take the result '%.300s': %m", path);
}

bool results_flush_pending(results_writer_t *self, fault_t *fault)
{
    bool drained = self->pending.count == 0 || self->drain(self->context, &self->pending, fault);

    self->pending.count = 0;
    return drained;
}

static bool pending_limit(results_writer_t *self, fault_t *fault)
{
    return self->pending.count < BULK_CHUNK || results_flush_pending(self, fault);
}

static void entry_write(results_writer_t *self, Pb__FileEntry entry)
{
    const char *inside = file_path_within(self->work, entry.path);
    arena_t arena = {0};

    entry.outside = !inside || !*inside;
    if (entry.outside)
        entry.relative = file_path_between(&arena, self->work, entry.path);
    entry.path = entry.outside ? entry.path : (char *)inside;

    uint32_t length = htole32((uint32_t)pb__file_entry__get_packed_size(&entry));

    bytes_append(&self->pending, &length, sizeof length);
    wire_encode(&entry, &self->pending);
    arena_clear(&arena);
}

static bool bytes_write(results_writer_t *self, int fd, const Pb__FileEntry *entry,
                        digester_t *digester, fault_t *fault)
{
    bytes_t *pending = &self->pending;

    for (uint64_t done = 0, step; done < entry->size; done += step) {
        step = MIN(entry->size - done, BULK_CHUNK);
        VECTOR_RESERVE(*pending, step);
        if (!fs_read_at(fd, pending->at + pending->count, step, done))
            return result_refuse_unread(entry->path, fault);
        digester_add(digester, pending->at + pending->count, step);
        pending->count += step;
        if (!pending_limit(self, fault))
            return false;
    }
    return true;
}

static bool file_write(results_writer_t *self, int top, const Pb__FileEntry *entry, fault_t *fault)
{
    bool readable =
        entry->mode & S_IRUSR || fchmodat(top, entry->path, entry->mode | S_IRUSR, 0) == 0;
    int fd =
        readable ? openat(top, entry->path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC) : -1;

    if (fd < 0)
        return errno == ENOENT || result_refuse_unread(entry->path, fault);
    entry_write(self, *entry);

    digester_t *digester = digester_new();
    bool written = bytes_write(self, fd, entry, digester, fault);

    self->latest = digester_finish(&digester);
    bytes_append(&self->pending, &self->latest, sizeof self->latest);
    close(fd);
    return written;
}

static bool stat_from(int root, const char *path, struct stat *status)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};

    if (root < 0)
        return stat(path, status) == 0;

    int fd = (int)syscall(SYS_openat2, root, path, &how, sizeof how);

    return fd >= 0 && fs_close(fd, fstat(fd, status) == 0);
}

/* What follows the folder `top` in an absolute path, however that is spelt; else NULL. */
static const char *path_from_top(int root, int top, char *path)
{
    struct stat wanted, status;

    if (*path != '/' || fstat(top, &wanted) != 0)
        return NULL;
    for (char *end = path; *end;) {
        end += 1 + strcspn(end + 1, "/");

        char after = *end;

        *end = '\0';
        bool exists = stat_from(root, path, &status);

        *end = after;
        if (!exists)
            return NULL;
        if (status.st_dev == wanted.st_dev && status.st_ino == wanted.st_ino)
            return end + strspn(end, "/");
    }
    return NULL;
}

/* The scratch folder is gone by the time that anyone follows the link. */
static void link_write(results_writer_t *self, int top, Pb__FileEntry entry)
{
    const char *inside = path_from_top(self->root, top, entry.target);
    arena_t arena = {0};

    if (inside)
        entry.target = file_path_between(&arena, file_path_folder(&arena, entry.path), inside);
    entry.kind = PB__FILE_ENTRY__KIND__LINK;
    entry.was_absolute = inside != NULL;
    entry_write(self, entry);
    arena_clear(&arena);
}

bool results_write(results_writer_t *self, int top, const char *path, const struct stat *status,
                   const Pb__FileEntry *given, fault_t *fault)
{
    Pb__FileEntry entry = PB__FILE_ENTRY__INIT;
    digest_t identity = given ? result_identity(given) : (digest_t){0};
    char target[PATH_MAX] = "";

    entry.path = (char *)path;
    entry.mode = status->st_mode & ACCESSPERMS;
    entry.modified = fs_nanoseconds(status->st_mtim);
    entry.clocked = self->began && entry.modified >= self->began &&
                    entry.modified <= fs_nanoseconds(status->st_ctim);
    entry.given = (ProtobufCBinaryData){given ? DIGEST_SIZE : 0, identity.bytes};
    if (S_ISREG(status->st_mode)) {
        entry.size = (uint64_t)status->st_size;
        return file_write(self, top, &entry, fault) && pending_limit(self, fault);
    }
    if (S_ISLNK(status->st_mode) && readlinkat(top, path, target, sizeof target - 1) < 0)
        return errno == ENOENT || result_refuse_unread(path, fault);
    entry.kind = PB__FILE_ENTRY__KIND__FOLDER;
    entry.target = target;
    if (*target)
        link_write(self, top, entry);
    else if (S_ISDIR(status->st_mode))
        entry_write(self, entry);
    return pending_limit(self, fault);
}

bool results_write_removal(results_writer_t *self, const Pb__FileEntry *given, fault_t *fault)
{
    Pb__FileEntry entry = PB__FILE_ENTRY__INIT;
    digest_t identity = result_identity(given);

    if (file_path_within(given->path, self->work))
        return true;
    entry.path = given->path;
    entry.kind = PB__FILE_ENTRY__KIND__REMOVED;
    entry.given = (ProtobufCBinaryData){DIGEST_SIZE, identity.bytes};
    entry_write(self, entry);
    return pending_limit(self, fault);
}

digest_t result_identity(const Pb__FileEntry *entry)
{
    digest_t identity = {0};

    if (entry->kind == PB__FILE_ENTRY__KIND__LINK)
        return digest_of(entry->target, strlen(entry->target));
    if (entry->kind == PB__FILE_ENTRY__KIND__FILE && entry->digest.len == DIGEST_SIZE)
        memcpy(identity.bytes, entry->digest.data, DIGEST_SIZE);
    return identity;
}

uint64_t result_body_size(const Pb__FileEntry *entry)
{
    return entry->kind == PB__FILE_ENTRY__KIND__FILE ? entry->size + DIGEST_SIZE : 0;
}

Pb__FileEntry *result_entry_decode(arena_t *arena, const void *bytes, size_t size, uint64_t left)
{
    Pb__FileEntry *entry = wire_decode_as(arena, &pb__file_entry__descriptor, bytes, size);
    bool valid = entry && *entry->path && file_path_is_plain(entry->path) &&
                 (unsigned)entry->kind <= PB__FILE_ENTRY__KIND__REMOVED &&
                 (entry->given.len == 0 || entry->given.len == DIGEST_SIZE) &&
                 entry->size <= (entry->kind == PB__FILE_ENTRY__KIND__FILE ? OUTPUT_LIMIT : 0) &&
                 result_body_size(entry) <= left;

    return valid ? entry : NULL;
}

char *result_aside_path(arena_t *arena, uint64_t job, const char *folder, unsigned choice,
                        const char *path, bool outside)
{
    return arena_format(arena, "jm-%" PRIu64 "%s/%s/%s%s", job,
                        choice > 1 ? arena_format(arena, ".%u", choice) : "", folder,
                        outside ? "outside/" : "", path);
}

char *result_replaced_path(arena_t *arena, uint64_t job, unsigned choice, const char *path,
                           bool outside)
{
    return result_aside_path(arena, job, "before", choice, path, outside);
}
