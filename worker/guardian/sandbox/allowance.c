#include "worker/guardian/sandbox/allowance.h"

#include "common/base/clock.h"
#include "common/base/fs.h"
#include "common/base/log.h"
#include "worker/guardian/guardian.h"
#include "worker/guardian/sandbox/task_usage.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define LOOK_INTERVAL (200 * MILLISECOND)
#define PAUSE_FACTOR 30 /* so that measuring takes a thirtieth of a core at most */

/* Of the disk, for its owner: a twentieth, or this. The cache gives way at twice as much. */
#define RESERVE (2 * GIB)
#define BLAMELESS (16 * MIB) /* a task with less has not made the disk short */

/* A slot's row. It lapses, since a guardian may be killed. */
typedef struct usage {
    _Atomic int64_t good_until;
    _Atomic uint64_t files, home, memory, group;
    _Atomic uint64_t job;
    _Atomic uint32_t uid;
} usage_t;

typedef struct {
    uint64_t scratch, most_scratch;
    uint64_t memory, most_memory;
} totals_t;

void allowance_open(guardian_t *guardian)
{
    const guardian_setup_t *setup = &guardian->setup;
    size_t size = SLOTS_LIMIT * 2 * sizeof(usage_t); /* some tasks run beside the slots */

    guardian->allowance.look_at = INT64_MAX;
    if (!setup->shared && !setup->scratch_size && !setup->sampled_memory)
        return;

    char *path = mem_format("%s/" GUARDIAN_USAGE_FILE, guardian->state);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    void *table = fd >= 0 && (errno = posix_fallocate(fd, 0, (off_t)size)) == 0
                      ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                      : MAP_FAILED;

    if (table == MAP_FAILED) {
        log_fault("a slot's use of memory and disk is not added to the others': '%s': %m", path);
        table = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    }
    if (table != MAP_FAILED)
        guardian->allowance = (allowance_t){table, .look_at = clock_steady() + LOOK_INTERVAL};
    fs_close_quietly(fd);
    free(path);
}

static usage_t *own_row(const guardian_t *guardian)
{
    return &guardian->allowance.table[guardian->setup.slot % (SLOTS_LIMIT * 2)];
}

static bool have_one_home(const usage_t *one, const usage_t *other)
{
    return one->uid == other->uid;
}

static bool have_one_group(const usage_t *one, const usage_t *other)
{
    return one->job == other->job;
}

/* What several tasks share counts once, in the first of their rows. */
static bool is_first_to_share(const usage_t *table, const usage_t *row, int64_t now,
                              bool (*share)(const usage_t *, const usage_t *))
{
    for (const usage_t *other = table; other < row; other++)
        if (other->good_until > now && share(other, row))
            return false;
    return true;
}

static totals_t totals_add(const usage_t *table, int64_t now)
{
    totals_t totals = {0};

    for (const usage_t *row = table; row < table + SLOTS_LIMIT * 2; row++) {
        if (row->good_until <= now)
            continue;

        uint64_t files = row->files, home = row->home, memory = row->memory, group = row->group;

        totals.most_scratch = MAX(totals.most_scratch, files + home + group);
        totals.most_memory = MAX(totals.most_memory, memory + group);
        home = home && is_first_to_share(table, row, now, have_one_home) ? home : 0;
        group = group && is_first_to_share(table, row, now, have_one_group) ? group : 0;
        totals.scratch += files + home + group;
        totals.memory += memory + group;
    }
    return totals;
}

static bool disk_is_short(const guardian_t *guardian)
{
    struct statvfs disk;

    return guardian->setup.shared && statvfs(guardian->scratch, &disk) == 0 &&
           disk.f_bavail * disk.f_frsize < MIN(disk.f_blocks / 20 * disk.f_frsize, RESERVE);
}

static Pb__Reason row_judge(guardian_t *guardian, bool is_short, int64_t now)
{
    const guardian_setup_t *setup = &guardian->setup;
    const usage_t *row = own_row(guardian);
    totals_t totals = totals_add(guardian->allowance.table, now);
    uint64_t scratch = row->files + row->home + row->group;
    bool is_past = setup->scratch_size && totals.scratch > setup->scratch_size;

    if (setup->sampled_memory && totals.memory > setup->sampled_memory &&
        row->memory + row->group >= totals.most_memory)
        return PB__REASON__OUT_OF_MEMORY;
    if (scratch < totals.most_scratch || !(is_past || (is_short && scratch >= BLAMELESS)))
        return PB__REASON__SUCCEEDED;
    fault_record(&guardian->allowance.excess, FAULT_FAILED,
                 "the task had %" PRIu64 " MiB in its scratch, temporary and home folders, and %s",
                 (uint64_t)(scratch / MIB),
                 is_past ? "the worker's tasks together were past its scratch_size"
                         : "the rest of the worker's disk is kept for its owner");
    return PB__REASON__HOST_FAULT;
}

/* A task is ended only at the second look, by when the other slots have measured theirs. */
Pb__Reason allowance_look(guardian_t *guardian, int64_t now)
{
    allowance_t *self = &guardian->allowance;
    const guardian_setup_t *setup = &guardian->setup;
    bool is_short = disk_is_short(guardian), was_over = self->was_over;
    bool counts_files = is_short || setup->scratch_size;
    usage_t *row = own_row(guardian);

    self->look_at = now + LOOK_INTERVAL;
    self->was_over = false;
    if (!counts_files && !setup->sampled_memory)
        return PB__REASON__SUCCEEDED;

    int64_t began = clock_thread_cpu();
    task_usage_t usage = task_usage_measure(guardian, counts_files, setup->sampled_memory > 0);
    int64_t pause = MAX(LOOK_INTERVAL, (clock_thread_cpu() - began) * PAUSE_FACTOR);

    now = clock_steady();
    self->look_at = now + pause;
    row->uid = guardian->job.account.uid;
    row->files = usage.files;
    row->home = usage.home;
    row->memory = usage.memory;
    row->job = guardian->job.ids.id;
    row->group = usage.group;
    row->good_until = self->look_at + pause + 5 * SECOND;

    Pb__Reason reason = row_judge(guardian, is_short, now);

    self->was_over = reason != PB__REASON__SUCCEEDED;
    if (self->was_over)
        self->look_at = now + LOOK_INTERVAL;
    return was_over ? reason : PB__REASON__SUCCEEDED;
}

void allowance_release(guardian_t *guardian)
{
    if (guardian->allowance.table && own_row(guardian)->good_until)
        own_row(guardian)->good_until = 0;
}
