/* Keeps the worker fit to run tasks: makes again what was removed under it, gives up cached files
 * for room, and takes no tasks while it cannot write. */
#include "common/base/clock.h"
#include "common/base/fs.h"
#include "common/base/log.h"
#include "worker/daemon.h"
#include "worker/files/scratch_root.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define LOOK_INTERVAL (500 * MILLISECOND)

/* The cache leaves this much of its disk free for what tasks write, or a tenth if that is less. */
#define RESERVE (4 * GIB)

static bool files_restore(daemon_t *self)
{
    arena_t arena = {0};
    const char *key = enrolment_saved_path(&arena, self->folders.state, self->identity.shared);
    bool restored = folders_restore(&self->folders, self->identity.shared);
    fault_t fault;

    if (access(key, F_OK) != 0 && errno == ENOENT)
        restored |= profile_write(key, &self->identity.profile, &fault);
    if (restored)
        log_fault("the worker's files in '%s' were removed, and it has made them again",
                  self->folders.state);
    arena_clear(&arena);
    return restored;
}

static uint64_t room_lacking(const char *folder)
{
    struct statvfs disk;

    if (statvfs(folder, &disk) != 0)
        return 0;

    uint64_t wanted = MIN(disk.f_blocks / 10 * disk.f_frsize, RESERVE);

    return wanted - MIN(wanted, disk.f_bavail * disk.f_frsize);
}

/* Only a write shows a quota or a failing disk. */
static bool write_works(const char *folder)
{
    char *path = mem_format("%s/" SCRATCH_PREFIX "trial-XXXXXX", folder);
    int fd = mkostemp(path, O_CLOEXEC);
    bool works = fd >= 0 && unlink(path) == 0 && fs_write_all(fd, "", 1);
    int cause = errno;

    free(path);
    if (fd >= 0 && close(fd) != 0)
        return false;
    errno = cause;
    return works;
}

static bool folder_check(const char *folder, bool thorough, fault_t *fault)
{
    if (folder_disk_is_full(folder, fault))
        return false;
    return (access(folder, W_OK) == 0 && (!thorough || write_works(folder))) ||
           fault_set(fault, FAULT_FAILED, "it cannot write in '%s': %m", folder);
}

/* An idle disk is left asleep unless there is cause for doubt. */
static void look(daemon_t *self, bool after_failure, bool out_of_room)
{
    uint64_t lacking = out_of_room ? UINT64_MAX : room_lacking(self->folders.cache);
    bool repaired = files_restore(self), thorough = after_failure || self->unfit;
    fault_t fault;

    repaired |= lacking > 0 && executor_make_room(self->executor, lacking);
    self->unfit = !folder_check(self->folders.scratch, thorough, &fault) ||
                  !folder_check(self->folders.spool, thorough, &fault);
    if (self->unfit)
        executor_retire_runners(self->executor); /* each may hold a scratch folder */
    if (repaired || self->unfit)
        self->repaired_at = clock_steady();
    desktop_set_fault(self->desktop, self->unfit ? fault.text : NULL);
}

static void on_alarm(void *context)
{
    daemon_t *self = context;

    look(self, false, false);
    loop_alarm(self->loop, &self->repairing, clock_steady() + LOOK_INTERVAL);
}

void repair_start(daemon_t *self)
{
    self->repairing = (alarm_t){.handler = on_alarm, .context = self};
    on_alarm(self);
}

int64_t repair_after_failure(void *context, bool out_of_room)
{
    daemon_t *self = context;

    look(self, true, out_of_room);
    return self->repaired_at;
}
