#include "common/results_stream.h"

#include "common/file_path.h"
#include "common/fs.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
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

    entry.outside = !inside || !*inside;
    entry.path = entry.outside ? entry.path : (char *)inside;

    uint32_t length = htole32((uint32_t)pb__file_entry__get_packed_size(&entry));

    bytes_append(&self->pending, &length, sizeof length);
    wire_encode(&entry, &self->pending);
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
    digest_t digest = digester_finish(&digester);

    bytes_append(&self->pending, &digest, sizeof digest);
    close(fd);
    return written;
}

bool results_write(results_writer_t *self, int top, const char *path, const struct stat *status,
                   fault_t *fault)
{
    Pb__FileEntry entry = PB__FILE_ENTRY__INIT;
    char target[PATH_MAX] = "";

    entry.path = (char *)path;
    entry.mode = status->st_mode & ACCESSPERMS;
    entry.modified = fs_nanoseconds(status->st_mtim);
    if (S_ISREG(status->st_mode)) {
        entry.size = (uint64_t)status->st_size;
        return file_write(self, top, &entry, fault) && pending_limit(self, fault);
    }
    if (S_ISLNK(status->st_mode) && readlinkat(top, path, target, sizeof target - 1) < 0)
        return errno == ENOENT || result_refuse_unread(path, fault);
    entry.kind = *target ? PB__FILE_ENTRY__KIND__LINK : PB__FILE_ENTRY__KIND__FOLDER;
    entry.target = target;
    if (*target || S_ISDIR(status->st_mode))
        entry_write(self, entry);
    return pending_limit(self, fault);
}

uint64_t result_body_size(const Pb__FileEntry *entry)
{
    return entry->kind == PB__FILE_ENTRY__KIND__FILE ? entry->size + DIGEST_SIZE : 0;
}

Pb__FileEntry *result_entry_decode(arena_t *arena, const void *bytes, size_t size, uint64_t left)
{
    Pb__FileEntry *entry = wire_decode_as(arena, &pb__file_entry__descriptor, bytes, size);
    bool valid = entry && *entry->path && file_path_is_plain(entry->path) &&
                 (unsigned)entry->kind <= PB__FILE_ENTRY__KIND__LINK &&
                 entry->size <= (entry->kind == PB__FILE_ENTRY__KIND__FILE ? OUTPUT_LIMIT : 0) &&
                 result_body_size(entry) <= left;

    return valid ? entry : NULL;
}

char *result_aside_path(arena_t *arena, uint64_t job, uint32_t task, unsigned choice,
                        const char *path, bool outside)
{
    return arena_format(arena, "jm-%" PRIu64 "%s/%u/%s%s", job,
                        choice > 1 ? arena_format(arena, ".%u", choice) : "", task,
                        outside ? "outside/" : "", path);
}
