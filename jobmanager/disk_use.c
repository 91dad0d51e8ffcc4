/* Tells the core what each user's files take. A Put counts at once. The disk is then read again for
 * that user, which sees to shared files and to every way in which files go. */
#include "common/base/clock.h"
#include "jobmanager/files/measure.h"
#include "jobmanager/manager.h"

#include <stdlib.h>
#include <string.h>

#define REST_FACTOR 50 /* so measuring takes a fiftieth of one core at most */

typedef struct {
    io_request_t io_request;
    manager_t *manager;
    bool of_all;
    ranges_t owners;
    folder_uses_t uses;
    int64_t took;
} measuring_t;

void disk_use_review(manager_t *manager, uint32_t owner)
{
    ranges_add(&manager->disk_use.changed, owner, owner);
}

void disk_use_on_put(manager_t *manager, const job_folder_t *folder, int64_t change)
{
    core_on_files_changed(manager->core, folder, change);
    disk_use_review(manager, folder->owner);
}

static void measuring_work(io_request_t *io_request)
{
    measuring_t *self = (measuring_t *)io_request;
    int64_t began = clock_steady();

    self->uses = files_measure(self->of_all ? NULL : &self->owners);
    self->took = clock_steady() - began;
}

/* The folder of a destroyed job may still be there. One that has no job yet is looked at again. */
static bool folder_counts(manager_t *manager, const job_folder_t *folder)
{
    if (core_owns_folder(manager->core, folder))
        return true;
    if (memcmp(&folder->key, &(job_key_t){0}, sizeof folder->key) != 0 &&
        !unfinished_has_folder(&manager->unfinished, folder))
        return false;
    disk_use_review(manager, folder->owner);
    return true;
}

static void owners_tell(measuring_t *self)
{
    folder_use_t *uses = self->uses.at;

    for (size_t next = 0; next < self->uses.count;) {
        uint32_t owner = uses[next].folder.owner;
        size_t kept = 0;

        for (; next < self->uses.count && uses[next].folder.owner == owner; next++)
            if (folder_counts(self->manager, &uses[next].folder))
                uses[kept++] = uses[next];
        core_on_files_measured(self->manager->core, owner, uses, kept);
        ranges_remove(&self->owners, owner, owner);
    }
    for (size_t i = 0; i < self->owners.count; i++)
        for (uint64_t bare = self->owners.at[i].first; bare <= self->owners.at[i].last; bare++)
            core_on_files_measured(self->manager->core, (uint32_t)bare, &(folder_use_t){0}, 0);
}

static void measuring_done(io_request_t *io_request)
{
    measuring_t *self = (measuring_t *)io_request;

    self->manager->disk_use.due_at = clock_steady() + (self->of_all ? 0 : REST_FACTOR * self->took);
    owners_tell(self);
    free(self->owners.at);
    free(self->uses.at);
    free(self);
}

static void measuring_post(manager_t *manager, bool of_all)
{
    measuring_t measuring = {
        {measuring_work, measuring_done}, manager, of_all, .owners = manager->disk_use.changed};

    manager->disk_use.changed = (ranges_t){0};
    manager->disk_use.due_at = INT64_MAX;
    io_thread_post(manager->io_threads[IO_THREAD_MEASURE], mem_copy(&measuring, sizeof measuring));
}

void disk_use_start(manager_t *manager)
{
    measuring_post(manager, true);
    if (manager->config.user_disk.count) /* or a restart would let anyone past their quota */
        io_thread_finish(manager->io_threads[IO_THREAD_MEASURE]);
}

void disk_use_tick(manager_t *manager)
{
    if (manager->disk_use.changed.count && clock_steady() >= manager->disk_use.due_at)
        measuring_post(manager, false);
}
