#include "worker/exec/workspace.h"

#include "common/directory_id.h"
#include "common/fs.h"
#include "common/log.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define FOLDER_PREFIX "task-"
#define LEAST_ROOM (256 * KIB)

/* As the owner, since a file server may refuse root. */
bool workspace_check(const guarded_job_t *job, fault_t *fault)
{
    const Pb__JobSpec *spec = job->spec;
    arena_t arena = {0};

    if (spec->shipped)
        return true;
    if (!account_enter(&job->account, fault))
        return false;
    const Pb__DirectoryId *here = directory_id_read(&arena, spec->directory, fault);
    int error = here ? ENOENT : errno;
    account_leave(&job->account);

    bool same = here && (!spec->directory_id || directory_id_match(here, spec->directory_id));
    if (here && !same)
        fault_record(fault, FAULT_FAILED,
                     "the worker's '%s' is not the directory that the job was submitted from",
                     spec->directory);
    arena_clear(&arena);
    errno = error;
    return same;
}

bool scratch_is_full(const guardian_t *guardian, fault_t *fault)
{
    struct statvfs disk;

    if (statvfs(guardian->scratch, &disk) != 0 || disk.f_blocks == 0 ||
        disk.f_bavail * disk.f_frsize >= LEAST_ROOM)
        return false;
    fault_record(fault, FAULT_FAILED, "the disk of the worker's scratch folder '%s' is full",
                 guardian->scratch);
    return true;
}

bool workspace_prepare(workspace_t *self, const guardian_t *guardian, uint64_t ticket,
                       arena_t *arena, fault_t *fault)
{
    const account_t *account = &guardian->job.account;

    *self = (workspace_t){guardian->job.spec->directory, guardian->job.spec->shipped};
    if (!self->scratch)
        return true;
    if (scratch_is_full(guardian, fault))
        return false;
    self->path = arena_format(arena, "%s/" FOLDER_PREFIX "%" PRIu64, guardian->scratch, ticket);
    if (mkdir(self->path, 0700) == 0 &&
        (!account->foreign || chown(self->path, account->uid, account->gid) == 0))
        return true;
    fault_record(fault, FAULT_FAILED, "the worker cannot make a scratch folder in '%s': %m",
                 guardian->scratch);
    rmdir(self->path);
    return false;
}

/* As the owner, whose other tasks could swap a folder for a link half-way through. */
static void folder_empty(const char *path, const account_t *account)
{
    fault_t ignored;

    if (chmod(path, 0700) != 0 || chdir(path) != 0)
        return;
    if (account_enter(account, &ignored)) {
        fs_remove_tree(".");
        account_leave(account);
    }
    if (chdir("/") != 0)
        log_fault("cannot leave '%s': %m", path);
}

void workspace_remove(const workspace_t *self, const guardian_t *guardian)
{
    if (!self->scratch || rmdir(self->path) == 0)
        return;
    folder_empty(self->path, &guardian->job.account);
    if (rmdir(self->path) != 0 && errno != ENOENT)
        log_fault("cannot remove the scratch folder '%s': %m", self->path);
}

void workspace_clear_all(const char *scratch)
{
    DIR *folder = opendir(scratch);

    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (strncmp(entry->d_name, FOLDER_PREFIX, strlen(FOLDER_PREFIX)) != 0)
            continue;
        char *path = mem_format("%s/%s", scratch, entry->d_name);
        if (!fs_remove_tree(path))
            log_fault("cannot remove the scratch folder '%s': %m", path);
        free(path);
    }
    if (folder)
        closedir(folder);
}
