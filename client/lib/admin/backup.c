/* Saves the manager's backup. Where the filesystem allows, it has no name until it is whole, so
 * that even a client that is killed leaves nothing. */
#include "client/lib/connection/bulk.h"
#include "common/base/fs.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    call_t call;
    arena_t arena;
    const char *path, *folder, *draft, *damage;
    int fd;
    bool nameless;
} backup_t;

static bool backup_fail(const backup_t *self, fault_kind_t kind)
{
    return error_set(kind, "cannot write '%s': %m", self->path);
}

static bool draft_open(backup_t *self)
{
    self->folder = dirname(arena_string(&self->arena, self->path));
    self->draft = arena_format(&self->arena, "%s.%08x", self->path, randombytes_random());
    self->fd = open(self->folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    self->nameless = self->fd >= 0;
    if (!self->nameless)
        self->fd = open(self->draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return self->fd >= 0 || backup_fail(self, FAULT_INPUT);
}

static bool draft_write(void *context, jm_bytes_t bytes)
{
    const backup_t *self = context;

    return fs_write_all(self->fd, bytes.data, bytes.size) || backup_fail(self, FAULT_FAILED);
}

static bool draft_fill(jm_t *jm, backup_t *self)
{
    Pb__FileRef file = PB__FILE_REF__INIT;

    file.backup = true;
    CALL_BEGIN(&self->call, BACKUP);

    const Pb__Stored *stored = CALL_RUN(jm, &self->call, STORED);

    self->damage = stored ? stored->damage : "";
    return stored && bulk_get(jm, &file, stored->size, draft_write, self);
}

static bool draft_keep(backup_t *self)
{
    char *opened = arena_format(&self->arena, "/proc/self/fd/%d", self->fd);
    bool named = fsync(self->fd) == 0 &&
                 (!self->nameless ||
                  linkat(AT_FDCWD, opened, AT_FDCWD, self->draft, AT_SYMLINK_FOLLOW) == 0);

    /* A folder that may be written and not read cannot be synced. */
    return (fs_close(self->fd, named) && rename(self->draft, self->path) == 0 &&
            (fs_sync_folder(self->folder) || errno == EACCES || errno == EINVAL)) ||
           backup_fail(self, FAULT_FAILED);
}

static bool backup_save(jm_t *jm, backup_t *self)
{
    if (!draft_open(self))
        return false;
    if (!(draft_fill(jm, self) ? draft_keep(self) : fs_close(self->fd, false))) {
        unlink(self->draft);
        return false;
    }
    return !*self->damage ||
           error_set(FAULT_FAILED,
                     "wrote '%s', but some of the manager's state is damaged: %s. Check "
                     "its disk, and then retry or destroy those jobs",
                     self->path, self->damage);
}

jm_status_t jm_backup(jm_t *jm, const char *path)
{
    backup_t self = {.path = path};
    struct stat status;

    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return error_status(
            error_set(FAULT_INPUT, "cannot write '%s': it is not a plain file", path));

    bool saved = backup_save(jm, &self);

    call_clear(&self.call);
    arena_clear(&self.arena);
    return error_status(saved);
}
