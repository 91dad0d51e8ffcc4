#include "worker/guardian/files/scratch.h"

#include "common/base/fs.h"
#include "common/base/log.h"
#include "worker/guardian/files/workspace.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

stamp_t stamp_of(const struct stat *status)
{
    return (stamp_t){status->st_ino, fs_nanoseconds(status->st_mtim),
                     fs_nanoseconds(status->st_ctim), status->st_mode};
}

bool stamp_equal(const stamp_t *one, const stamp_t *other)
{
    return one->inode == other->inode && one->modified == other->modified &&
           one->changed == other->changed && one->mode == other->mode;
}

digest_t scratch_key(const guarded_job_t *job)
{
    uint64_t numbers[] = {job->ids.database, job->owner->id, job->account.uid,
                          job->assign->n_upstream_each ? job->ids.serial : 0,
                          job->spec->manifest.len};
    digester_t *key = digester_new();
    arena_t arena = {0};
    size_t count = 0;
    const cache_entry_t *upstream = task_files_upstream(&arena, job, &count);

    digester_add(key, numbers, sizeof numbers);
    digester_add(key, upstream, count * sizeof *upstream);
    arena_clear(&arena);
    digester_add(key, job->spec->manifest.data, job->spec->manifest.len);
    return digester_finish(&key);
}

bool scratch_serves(const scratch_t *self, const guarded_job_t *job)
{
    return memcmp(&self->key, &job->scratch_key, sizeof self->key) == 0;
}

int scratch_top_make(const char *path, const account_t *account, fault_t *fault)
{
    int fd = mkdir(path, 0700) == 0 ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;

    if (fd >= 0 && (!account->foreign || fchown(fd, account->uid, account->gid) == 0))
        return fd;
    fault_record(fault, FAULT_FAILED, "the worker cannot make the scratch folder '%s': %m", path);
    if (fd >= 0)
        close(fd);
    rmdir(path);
    return -1;
}

void scratch_top_remove(const char *path, int fd, const account_t *account)
{
    fault_t ignored;

    if (fd >= 0 && fchmod(fd, 0700) == 0 && fchdir(fd) == 0 && account_enter(account, &ignored)) {
        fs_remove_tree(".");
        account_leave(account);
    }
    if (chdir("/") != 0 || (rmdir(path) != 0 && errno != ENOENT))
        log_fault("cannot remove the scratch folder '%s': %m", path);
}

scratch_t *scratch_new(guardian_t *guardian, uint64_t exec_id, fault_t *fault)
{
    const account_t *account = &guardian->job.account;
    scratch_t *self = mem_zeroed(sizeof *self);

    *self = (scratch_t){.account = *account,
                        .key = guardian->job.scratch_key,
                        .job = &guardian->job,
                        .deleter = &guardian->deleter,
                        .base = -1};
    self->account.name = arena_string(&self->arena, account->name);
    self->account.home = NULL;
    self->account.groups =
        arena_copy(&self->arena, account->groups, account->group_count * sizeof(gid_t));
    self->path =
        arena_format(&self->arena, "%s/" SCRATCH_PREFIX "%" PRIu64, guardian->scratch, exec_id);
    if (!task_files_load(&self->task_files, guardian, fault) || !scratch_clear(self, fault))
        scratch_destroy(&self);
    return self;
}

int scratch_own_top(const scratch_t *self)
{
    return self->inputs ? self->inputs->upper : self->base;
}

static void top_remove(scratch_t *self)
{
    fault_t ignored;

    if (self->base < 0)
        return;
    if (account_enter(&self->account, &ignored)) {
        for (size_t i = 0; i < self->placed.count; i++)
            if (self->placed.at[i].item.entry->size > DELETER_STEP)
                deleter_hold(self->deleter, scratch_own_top(self),
                             self->placed.at[i].item.entry->path);
        account_leave(&self->account);
    }
    shared_inputs_destroy(&self->inputs, &self->account);
    scratch_top_remove(self->path, self->base, &self->account);
    close(self->base);
}

bool scratch_clear(scratch_t *self, fault_t *fault)
{
    top_remove(self);
    for (size_t i = 0; i < self->placed.count; i++)
        self->placed.at[i] = (placed_t){.item = self->placed.at[i].item};
    self->top = (stamp_t){0};
    self->fd = self->base = scratch_top_make(self->path, &self->account, fault);
    return self->base >= 0;
}

bool scratch_inputs_are_sound(const scratch_t *self, fault_t *fault)
{
    return !self->inputs || cache_links_are_sound(&self->inputs->links) ||
           fault_set(fault, FAULT_FAILED, INPUT_DAMAGED_WORDS);
}

void scratch_destroy(scratch_t **self_at)
{
    scratch_t *self = *self_at;

    if (!self)
        return;
    top_remove(self);
    task_files_free(&self->task_files);
    arena_clear(&self->arena);
    free(self->placed.at);
    free(self);
    *self_at = NULL;
}
