/* What a runner's start-up made in its scratch folder, which each of its tasks then starts with. */
#include "common/base/fs.h"
#include "worker/guardian/files/scratch.h"
#include "worker/guardian/files/workspace.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static bool refuse_unkept(fault_t *fault)
{
    return fault_set(fault, FAULT_FAILED,
                     "the worker cannot keep the files that the job's start-up made: %m");
}

static bool copy_append(void *fd, const bytes_t *bytes, fault_t *fault)
{
    return fs_write_all(*(int *)fd, bytes->at, bytes->count) || refuse_unkept(fault);
}

/* A cache entry of results, with no name, or -1. */
static int copy_make(scratch_t *self, const guardian_t *guardian, fault_t *fault)
{
    char *path = mem_format("%s/" SCRATCH_PREFIX "kept-XXXXXX", guardian->scratch);
    int fd = mkostemp(path, O_CLOEXEC);
    cache_entry_header_t header = {0};
    bool made = (fd >= 0 && unlink(path) == 0 && fs_write_all(fd, &header, sizeof header)) ||
                refuse_unkept(fault);

    made = made && scratch_copy_changes(self, copy_append, &fd, fault);
    if (made) {
        header.size = (uint64_t)lseek(fd, 0, SEEK_CUR) - sizeof header;
        made = pwrite(fd, &header, sizeof header, 0) == sizeof header || refuse_unkept(fault);
    }
    if (!made && fd >= 0)
        close(fd);
    free(path);
    return made ? fd : -1;
}

bool scratch_keep(scratch_t *self, guardian_t *guardian, fault_t *fault)
{
    int copy = copy_make(self, guardian, fault);

    self->whole = false;
    self->adopts = true;
    return copy >= 0 && task_files_keep(&self->task_files, copy, fault);
}

void scratch_forget_kept(scratch_t *self)
{
    if (task_files_forget_kept(&self->task_files))
        self->whole = false;
}
