#include "worker/exec/scratch.h"

#include "common/digest.h"
#include "common/file_copy.h"
#include "common/fs.h"
#include "common/log.h"
#include "worker/exec/supply.h"
#include "worker/exec/workspace.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* A file made in the clock tick in which its task starts has to be read to rule out a change. For
 * one this large it is quicker to let the tick pass. */
#define WORTH_A_TICK (4 * MIB)

typedef struct {
    scratch_t *scratch;
    guardian_t *guardian;
    fault_t *fault;
    indexes_t missing;
    const uint8_t *blob; /* that `fd` holds */
    int fd;
} filler_t;

static int64_t nanoseconds(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * NANOSECONDS + (uint64_t)time.tv_nsec);
}

stamp_t stamp_of(const struct stat *status)
{
    return (stamp_t){status->st_ino, nanoseconds(status->st_mtim), nanoseconds(status->st_ctim),
                     status->st_mode, false};
}

bool stamp_equal(const stamp_t *one, const stamp_t *other)
{
    return one->inode == other->inode && one->modified == other->modified &&
           one->changed == other->changed && one->mode == other->mode;
}

bool scratch_serves(const scratch_t *self, const guarded_job_t *job)
{
    ProtobufCBinaryData digest = job->spec->manifest;

    return self->owner == job->owner->id && self->database == job->ids.database &&
           self->account.uid == job->account.uid && self->digest.len == digest.len &&
           (digest.len == 0 || memcmp(self->digest.data, digest.data, digest.len) == 0);
}

static bool manifest_load(scratch_t *self, guardian_t *guardian, fault_t *fault)
{
    if (self->digest.len != DIGEST_SIZE) {
        manifest_init_bare(&self->manifest);
        return true;
    }

    int fd = supply_open(guardian, self->digest.data, fault);
    char *path = mem_format("/proc/self/fd/%d", fd);
    bytes_t encoded = {0};
    bool loaded = fd >= 0 && fs_read_file(path, MANIFEST_LIMIT, &encoded, fault) &&
                  manifest_decode(&self->manifest, encoded.at, encoded.count, fault);

    if (fd >= 0)
        close(fd);
    free(encoded.at);
    free(path);
    return loaded;
}

static bool top_make(scratch_t *self, const char *parent, uint64_t ticket, fault_t *fault)
{
    char *path = arena_format(&self->arena, "%s/" WORKSPACE_PREFIX "%" PRIu64, parent, ticket);

    if (mkdir(path, 0700) == 0) {
        self->path = path;
        self->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    }
    return (self->fd >= 0 && (!self->account.foreign ||
                              fchown(self->fd, self->account.uid, self->account.gid) == 0)) ||
           fault_set(fault, FAULT_FAILED, "the worker cannot make a scratch folder in '%s': %m",
                     parent);
}

scratch_t *scratch_new(guardian_t *guardian, uint64_t ticket, fault_t *fault)
{
    const guarded_job_t *job = &guardian->job;
    scratch_t *self = mem_zeroed(sizeof *self);
    ProtobufCBinaryData digest = job->spec->manifest;

    *self = (scratch_t){
        .account = job->account, .database = job->ids.database, .owner = job->owner->id, .fd = -1};
    self->account.name = arena_string(&self->arena, job->account.name);
    self->account.home = NULL;
    self->account.groups =
        arena_copy(&self->arena, job->account.groups, job->account.group_count * sizeof(gid_t));
    self->digest =
        (ProtobufCBinaryData){digest.len, arena_copy(&self->arena, digest.data, digest.len)};
    if (manifest_load(self, guardian, fault) && top_make(self, guardian->scratch, ticket, fault))
        self->stamps = mem_zeroed((self->manifest.count + 1) * sizeof *self->stamps);
    else
        scratch_destroy(&self);
    return self;
}

static void top_remove(const scratch_t *self)
{
    fault_t ignored;

    if (self->fd >= 0 && fchmod(self->fd, 0700) == 0 && fchdir(self->fd) == 0 &&
        account_enter(&self->account, &ignored)) {
        fs_remove_tree(".");
        account_leave(&self->account);
    }
    if (chdir("/") != 0 || (rmdir(self->path) != 0 && errno != ENOENT))
        log_fault("cannot remove the scratch folder '%s': %m", self->path);
}

void scratch_destroy(scratch_t **self_at)
{
    scratch_t *self = *self_at;

    if (!self)
        return;
    if (self->path)
        top_remove(self);
    if (self->fd >= 0)
        close(self->fd);
    manifest_free(&self->manifest);
    arena_clear(&self->arena);
    free(self->stamps);
    free(self->chosen.at);
    free(self);
    *self_at = NULL;
}

static bool refuse_unmade(const filler_t *self, const char *path)
{
    return fault_set(self->fault, FAULT_FAILED,
                     "the worker cannot put the attached '%s' in its scratch folder '%s': %m",
                     basename(path), self->guardian->scratch);
}

/* Both lists are in order, so going backwards a folder is empty by the time that it is reached. */
static bool unchosen_remove(const filler_t *self, const indexes_t *chosen)
{
    scratch_t *scratch = self->scratch;
    size_t next = chosen->count;

    for (size_t i = scratch->chosen.count; i-- > 0;) {
        size_t index = scratch->chosen.at[i];
        const Pb__FileEntry *entry = scratch->manifest.entries[index];
        int flags = entry->kind == PB__FILE_ENTRY__KIND__FOLDER ? AT_REMOVEDIR : 0;

        while (next > 0 && chosen->at[next - 1] > index)
            next--;
        if (!scratch->stamps[index].inode || (next > 0 && chosen->at[next - 1] == index))
            continue;
        if (unlinkat(scratch->fd, entry->path, flags) != 0)
            return refuse_unmade(self, entry->path);
        scratch->stamps[index].inode = 0;
    }
    return true;
}

static void missing_add(filler_t *self, const indexes_t *wanted)
{
    for (size_t i = 0; i < wanted->count; i++)
        if (!self->scratch->stamps[wanted->at[i]].inode)
            VECTOR_PUSH(self->missing, wanted->at[i]);
}

static bool blobs_await(const filler_t *self)
{
    const manifest_t *manifest = &self->scratch->manifest;
    const uint8_t *last = NULL;
    bytes_t digests = {0};

    for (size_t i = 0; i < self->missing.count; i++) {
        const uint8_t *blob = manifest_blob(manifest, manifest->entries[self->missing.at[i]]);

        if (blob && blob != last)
            bytes_append(&digests, last = blob, DIGEST_SIZE);
    }

    bool here = supply_await(self->guardian, digests.at, digests.count / DIGEST_SIZE, self->fault);

    free(digests.at);
    return here;
}

/* The cache is closed to the owner. */
static bool blob_select(filler_t *self, const uint8_t *blob)
{
    if (!blob || blob == self->blob)
        return true;
    if (self->fd >= 0)
        close(self->fd);
    account_leave(&self->scratch->account);
    self->fd = supply_open(self->guardian, self->blob = blob, self->fault);
    return self->fd >= 0 && account_enter(&self->scratch->account, self->fault) &&
           (supply_may_go_on(self->guardian) || fault_set(self->fault, FAULT_FAILED, "stopped"));
}

static bool entry_make(filler_t *self, size_t index)
{
    scratch_t *scratch = self->scratch;
    const Pb__FileEntry *entry = scratch->manifest.entries[index];
    struct stat status;

    if (!blob_select(self, manifest_blob(&scratch->manifest, entry)))
        return false;

    file_source_t source = {self->fd, entry->offset, supply_may_go_on, self->guardian};

    if (!file_copy_entry(scratch->fd, entry, &source) ||
        fstatat(scratch->fd, entry->path, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return refuse_unmade(self, entry->path);
    scratch->stamps[index] = stamp_of(&status);
    if (entry->kind == PB__FILE_ENTRY__KIND__FOLDER)
        scratch->stamps[index].modified = 0;
    return true;
}

static bool folder_stamp(const filler_t *self, const char *path, stamp_t *stamp)
{
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = time(NULL) - 2}};
    int top = self->scratch->fd;
    struct stat status;

    if (fstatat(top, path, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return refuse_unmade(self, path);

    stamp_t now = stamp_of(&status);

    if (stamp_equal(&now, stamp))
        return true;
    if (utimensat(top, path, times, AT_SYMLINK_NOFOLLOW) != 0 ||
        fstatat(top, path, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return refuse_unmade(self, path);
    *stamp = stamp_of(&status);
    return true;
}

static bool folders_stamp(const filler_t *self, const indexes_t *indexes)
{
    for (size_t i = 0; i < indexes->count; i++) {
        const Pb__FileEntry *entry = self->scratch->manifest.entries[indexes->at[i]];

        if (entry->kind == PB__FILE_ENTRY__KIND__FOLDER &&
            !folder_stamp(self, entry->path, &self->scratch->stamps[indexes->at[i]]))
            return false;
    }
    return true;
}

static bool changes_make(filler_t *self, const indexes_t *chosen)
{
    scratch_t *scratch = self->scratch;
    bool has_large = false;
    struct timespec tick;

    if (!unchosen_remove(self, chosen))
        return false;
    for (size_t i = 0; i < self->missing.count; i++) {
        has_large |= scratch->manifest.entries[self->missing.at[i]]->size >= WORTH_A_TICK;
        if (!entry_make(self, self->missing.at[i]))
            return false;
    }
    if (has_large && clock_getres(CLOCK_REALTIME_COARSE, &tick) == 0)
        nanosleep(&tick, NULL);
    return folder_stamp(self, ".", &scratch->top) &&
           folders_stamp(self, &scratch->manifest.common) && folders_stamp(self, chosen);
}

bool scratch_fill(scratch_t *self, guardian_t *guardian, const task_name_t *task, fault_t *fault)
{
    filler_t filler = {self, guardian, fault, .fd = -1};
    indexes_t chosen = {0};
    struct timespec now;
    bool filled = true;

    manifest_choose(&self->manifest, task, &chosen);
    if (!self->whole)
        missing_add(&filler, &self->manifest.common);
    missing_add(&filler, &chosen);
    if (!self->whole || filler.missing.count > 0 || chosen.count != self->chosen.count) {
        filled = blobs_await(&filler) && account_enter(&self->account, fault) &&
                 changes_make(&filler, &chosen);
        account_leave(&self->account);
    }
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    self->filled_at = nanoseconds(now);
    self->whole = filled;
    free(self->chosen.at);
    self->chosen = chosen;
    free(filler.missing.at);
    if (filler.fd >= 0)
        close(filler.fd);
    return filled;
}
