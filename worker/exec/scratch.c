#include "worker/exec/scratch.h"

#include "common/fs.h"
#include "common/log.h"
#include "worker/exec/workspace.h"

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
    bool inherits = job->assign->n_upstream + job->assign->n_upstream_each > 0;
    uint64_t numbers[] = {job->ids.database, job->owner->id, job->account.uid,
                          inherits ? job->ids.id : 0};
    digester_t *key = digester_new();

    digester_add(key, numbers, sizeof numbers);
    digester_add(key, job->spec->manifest.data, job->spec->manifest.len);
    return digester_finish(&key);
}

bool scratch_serves(const scratch_t *self, const guarded_job_t *job)
{
    return memcmp(&self->key, &job->scratch_key, sizeof self->key) == 0;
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
    const account_t *account = &guardian->job.account;
    scratch_t *self = mem_zeroed(sizeof *self);

    *self = (scratch_t){.account = *account,
                        .key = guardian->job.scratch_key,
                        .shredder = &guardian->shredder,
                        .fd = -1};
    self->account.name = arena_string(&self->arena, account->name);
    self->account.home = NULL;
    self->account.groups =
        arena_copy(&self->arena, account->groups, account->group_count * sizeof(gid_t));
    if (!provisions_load(&self->provisions, guardian, fault) ||
        !top_make(self, guardian->scratch, ticket, fault))
        scratch_destroy(&self);
    return self;
}

static void top_remove(const scratch_t *self)
{
    fault_t ignored;

    if (self->fd >= 0 && fchmod(self->fd, 0700) == 0 && fchdir(self->fd) == 0 &&
        account_enter(&self->account, &ignored)) {
        for (size_t i = 0; i < self->placed.count; i++)
            if (self->placed.at[i].laid.entry->size > SHREDDER_STEP)
                shredder_hold(self->shredder, self->fd, self->placed.at[i].laid.entry->path);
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
    provisions_free(&self->provisions);
    arena_clear(&self->arena);
    free(self->placed.at);
    free(self);
    *self_at = NULL;
}
