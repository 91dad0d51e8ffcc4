#include "worker/folders.h"

#include "common/base/fs.h"
#include "common/base/log.h"
#include "common/files/id_hash.h"
#include "worker/files/cache_folder.h"
#include "worker/files/scratch_root.h"
#include "worker/guardian/guardian_protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOCK_TRIES 25
#define LOCK_PAUSE (20 * MILLISECOND)

static char *folder_resolve(arena_t *arena, const char *path, fault_t *fault)
{
    char resolved[PATH_MAX];

    /* The folders on the way must let a shared worker's tasks through. */
    if (!fs_make_folders(dirname(arena_string(arena, path)), 0711, fault) ||
        !fs_make_folders(path, 0700, fault))
        return NULL;
    if (realpath(path, resolved))
        return arena_string(arena, resolved);
    fault_record(fault, FAULT_INPUT, "cannot use the folder '%s': %m", path);
    return NULL;
}

/* It tries for a moment, since those who ask whether a worker runs take the lock briefly. */
static bool state_lock(folders_t *self, arena_t *arena, fault_t *fault)
{
    char *path = arena_format(arena, "%s/lock", self->state);

    for (int tries = 1; (self->lock = fs_lock(path, false)) < 0; tries++) {
        if (errno != EWOULDBLOCK)
            return fault_set(fault, FAULT_INPUT, "cannot lock '%s': %m", path);
        if (tries == LOCK_TRIES)
            return fault_set(fault, FAULT_INPUT,
                             "another workerd is already using '%s': give this one a --name and "
                             "--state of its own",
                             self->state);
        usleep(LOCK_PAUSE);
    }
    if (ftruncate(self->lock, 0) != 0 || dprintf(self->lock, "%d\n", getpid()) < 0)
        log_fault("cannot write '%s': %m", path);
    return true;
}

/* Above the numbers that a guardian's descriptors are moved to. */
static bool tasks_lock_open(folders_t *self, arena_t *arena, fault_t *fault)
{
    char *path = arena_format(arena, "%s/" GUARDIAN_LOCK_FILE, self->state);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

    self->tasks_lock = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, GUARDIAN_LOCK_FD + 1);
    if (self->tasks_lock < 0)
        fault_record(fault, FAULT_INPUT, "cannot open '%s': %m", path);
    if (fd >= 0)
        close(fd);
    return self->tasks_lock >= 0;
}

/* A folder of its own in the one that was named, which may be /tmp or another worker's too. */
static char *scratch_choose(const folders_t *self, const char *named, arena_t *arena,
                            fault_t *fault)
{
    digest_t digest = id_hash_of(self->state, strlen(self->state));
    char *parent =
        named && fs_make_folders(named, 0711, fault) ? folder_resolve(arena, named, fault) : NULL;
    char host[HOST_NAME_MAX + 1] = "";
    struct stat status;
    uint32_t mark;

    if (!parent)
        return named ? NULL : arena_format(arena, "%s/scratch", self->state);
    memcpy(&mark, digest.bytes, sizeof mark);
    gethostname(host, sizeof host - 1);
    char *path = arena_format(arena, "%s/workerd-%s-%08" PRIx32, parent, host, mark);
    if ((mkdir(path, 0700) != 0 && errno != EEXIST) || lstat(path, &status) != 0)
        fault_record(fault, FAULT_INPUT, "cannot make the scratch folder '%s': %m", path);
    else if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid())
        fault_record(fault, FAULT_INPUT, "'%s' is not this account's folder: remove it", path);
    else
        return path;
    return NULL;
}

bool folders_open(folders_t *self, const options_t *options, arena_t *arena, fault_t *fault)
{
    self->state = folder_resolve(arena, options->state, fault);
    if (!self->state || !state_lock(self, arena, fault) || !tasks_lock_open(self, arena, fault))
        return false;
    self->spool = arena_format(arena, "%s/spool", self->state);
    self->mapped = arena_format(arena, "%s/mapped", self->state);
    self->cache = arena_format(arena, "%s/cache", self->state);
    self->scratch = scratch_choose(self, options->scratch, arena, fault);
    return self->scratch != NULL;
}

bool folders_lock_tasks(folders_t *self)
{
    return flock(self->tasks_lock, LOCK_EX | LOCK_NB) == 0;
}

/* A failure here fails only the tasks that need the folder, and each of those says so. */
static void folder_make(const char *path, mode_t mode)
{
    if ((mkdir(path, mode) != 0 && errno != EEXIST) || chmod(path, mode) != 0)
        log_fault("cannot make the folder '%s': %m", path);
}

static void warn_if_closed(const char *folder)
{
    char *copy = mem_string(folder);
    struct stat status;

    for (char *path = copy; strlen(path) > 1; path = dirname(path))
        if (stat(path, &status) == 0 && !(status.st_mode & S_IXOTH))
            log_fault("tasks cannot reach '%s' by its full path: run 'chmod o+x %s'", folder, path);
    free(copy);
}

static mode_t passable_mode(bool shared)
{
    return shared ? 0711 : 0700;
}

static bool folder_restore(const char *path, mode_t mode)
{
    char *copy = mem_string(path);
    fault_t ignored;
    bool made = access(path, F_OK) != 0 && fs_make_folders(dirname(copy), 0711, &ignored) &&
                mkdir(path, mode) == 0 && chmod(path, mode) == 0;

    free(copy);
    return made;
}

/* Or a second workerd could start on the same folder. */
static bool lock_restore(folders_t *self)
{
    struct stat status;
    arena_t arena = {0};
    fault_t ignored;
    int old = self->lock;

    if (fstat(old, &status) != 0 || status.st_nlink > 0)
        return false;

    bool locked = state_lock(self, &arena, &ignored);

    if (locked)
        close(old);
    else
        self->lock = old;
    arena_clear(&arena);
    return locked;
}

bool folders_restore(folders_t *self, bool shared)
{
    bool restored = folder_restore(self->state, passable_mode(shared));

    restored |= folder_restore(self->spool, 0700);
    restored |= folder_restore(self->cache, 0700);
    restored |= folder_restore(self->mapped, passable_mode(shared));
    restored |= folder_restore(self->scratch, passable_mode(shared));
    return lock_restore(self) || restored;
}

void folders_prepare(const folders_t *self, bool shared)
{
    mode_t passable = passable_mode(shared);
    char *old_store = mem_format("%s/blobs", self->state); /* of version 0.1.0 */
    char *links = mem_format("%s/" CACHE_LINKS, self->state);

    fs_remove_tree(old_store);
    free(old_store);
    fs_remove_tree(links);
    free(links);
    fs_remove_tree(self->spool);
    fs_remove_tree(self->mapped);
    scratch_root_clear(self->scratch);
    folder_make(self->spool, 0700);
    folder_make(self->cache, 0700);
    folder_make(self->mapped, passable);
    folder_make(self->scratch, passable);
    if (shared) {
        folder_make(self->state, passable);
        warn_if_closed(self->scratch);
    }
}
