/* Group commit: a batch goes to the store the moment that it is idle, and the next one fills
 * meanwhile. A batch's outgoing messages leave only when it is on disk, but for early ones. */
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/net/wake_on_lan.h"
#include "jobmanager/core/state/lookup.h"
#include "jobmanager/files/archive.h"
#include "jobmanager/files/disk.h"
#include "jobmanager/manager.h"

#include <stdlib.h>

#define RETRY_DELAY (250 * MILLISECOND)

/* Maintenance takes its turn only this often while batches keep coming. */
#define MAINTENANCE_INTERVAL (50 * MILLISECOND)

typedef struct {
    io_request_t io_request;
    manager_t *manager;
    batch_t *batch;
    backup_stage_t backup;
    bool succeeded, finished;
    int64_t took;
    fault_t fault;
} commit_t;

void disk_check(manager_t *manager)
{
    bool reserved = !manager->stuck && reserve_file_ensure(manager->reserve);
    uint64_t free_bytes = disk_free_bytes();
    disk_t disk = reserved && free_bytes >= manager->reserve ? DISK_FINE : DISK_FULL;

    if (manager->stuck)
        disk = manager->trouble;

    const disk_words_t *words = disk_words(disk), *before = disk_words(manager->disk);

    if (words != before && disk != DISK_FINE)
        event_raise(manager, EVENT_STORAGE_FAULT,
                    "the %s of '%s' is %s, so no new work is taken or started: %s", words->subject,
                    manager->folder, words->problem, words->advice);
    else if (words != before && disk_is_full(manager->disk))
        log_info("the disk has room again");
    else if (words != before)
        log_info("the %s is no longer %s", before->subject, before->problem);
    disk_low_review(manager, &manager->disk_low, manager->folder, free_bytes);
    manager->disk = disk;
    core_on_disk(manager->core, disk, free_bytes);
}

static bool room_make(const store_t *store)
{
    return disk_is_full(store_trouble(store)) && reserve_file_remove();
}

static void batch_write(io_request_t *io_request)
{
    commit_t *commit = (commit_t *)io_request;
    store_t *store = commit->manager->store;
    int64_t began = clock_steady();

    commit->succeeded = store_execute(store, commit->batch, &commit->fault) ||
                        (room_make(store) && store_execute(store, commit->batch, &commit->fault));
    commit->took = clock_steady() - began;
    if (commit->succeeded)
        revocations_store(commit->batch);
}

static void batch_release(manager_t *manager, batch_t *batch, int64_t took)
{
    for (size_t i = 0; i < batch->count; i++) {
        outgoing_t *outgoing = batch->at[i].outgoing;

        if (outgoing && outgoing->peer && outgoing->encoded.count)
            listener_send(manager->listener, outgoing->peer, &outgoing->encoded);
        else if (!outgoing && batch->at[i].record.kind == RECORD_LOOKUP)
            disk_use_review(manager, batch->at[i].record.lookup->owner); /* it links files */
    }
    for (size_t i = 0; i < batch->notices.count; i++)
        notice_give(manager, batch->notices.at[i]);
    for (size_t i = 0; i < batch->wakes.count; i++)
        wake_send(batch->wakes.at[i]);
    files_remove(manager, batch);
    if (batch->loses_attempts)
        cleanup_abandoned(manager, false);
    core_on_committed(manager->core, batch, took);
    batch_destroy(&batch);
}

static void store_review(manager_t *manager)
{
    if (!manager->checkpoint_fails && store_checkpoint_fails(manager->store))
        event_raise(manager, EVENT_STORAGE_FAULT,
                    "the disk of '%s' is failing, so the database's log keeps growing: %s",
                    manager->folder, disk_words(DISK_FAILING)->advice);
    manager->checkpoint_fails = store_checkpoint_fails(manager->store);
    manager->trouble = store_trouble(manager->store);
    if (manager->rebuilds != store_rebuilds(manager->store))
        core_store_again(manager->core);
    manager->rebuilds = store_rebuilds(manager->store);
}

static void batch_written(io_request_t *io_request)
{
    commit_t *commit = (commit_t *)io_request;
    manager_t *manager = commit->manager;
    bool was_stuck = manager->stuck != NULL;

    store_review(manager);
    manager->stuck = commit->succeeded ? NULL : commit->batch;
    manager->retry_at = commit->succeeded ? 0 : clock_steady() + RETRY_DELAY;
    if (commit->succeeded)
        batch_release(manager, commit->batch, commit->took);
    else if (!was_stuck)
        log_fault("%s", commit->fault.text);
    if (was_stuck || manager->stuck)
        disk_check(manager);
    free(commit);
}

static void maintenance_work(io_request_t *io_request)
{
    commit_t *commit = (commit_t *)io_request;
    store_t *store = commit->manager->store;
    fault_t *fault = &commit->fault;

    if (commit->backup == BACKUP_WANTED)
        commit->succeeded = store_backup_begin(store, DATABASE_COPY, fault);
    else if (commit->backup == BACKUP_COPYING)
        commit->succeeded = store_backup_step(store, &commit->finished, fault);
    else
        commit->succeeded = store_do_maintenance(store, fault) ||
                            (room_make(store) && store_do_maintenance(store, fault));
}

static void maintenance_done(io_request_t *io_request)
{
    commit_t *commit = (commit_t *)io_request;
    manager_t *manager = commit->manager;

    manager->maintenance_at = clock_steady() + MAINTENANCE_INTERVAL;
    store_review(manager);
    if (commit->backup == BACKUP_NONE)
        manager->retry_at = commit->succeeded ? 0 : clock_steady() + RETRY_DELAY;
    else if (commit->finished || !commit->succeeded)
        backup_on_copied(manager, commit->succeeded ? NULL : &commit->fault);
    else
        manager->backup.stage = BACKUP_COPYING;
    free(commit);
}

static void commit_post(manager_t *manager, commit_t commit)
{
    commit.manager = manager;
    io_thread_post(manager->io_threads[IO_THREAD_STORE], mem_copy(&commit, sizeof commit));
}

static bool maintenance_post(manager_t *manager, int64_t now)
{
    backup_stage_t stage = manager->backup.stage;
    bool copying = stage == BACKUP_WANTED || stage == BACKUP_COPYING;

    if (!copying && (!store_has_maintenance(manager->store) || now < manager->retry_at))
        return false;
    commit_post(manager, (commit_t){{maintenance_work, maintenance_done},
                                    .backup = copying ? stage : BACKUP_NONE});
    return true;
}

static bool batch_needs_disk(const batch_t *batch)
{
    return batch->records || batch->fills || batch->revocations.len;
}

/* Only while the store's thread is idle, since the store is for one thread at a time. */
static void batch_write_here(manager_t *manager, batch_t *batch)
{
    commit_t *commit = mem_copy(&(commit_t){.manager = manager, .batch = batch}, sizeof *commit);

    batch_write(&commit->io_request);
    batch_written(&commit->io_request);
}

static void early_send(manager_t *manager)
{
    for (const outgoing_t *outgoing; (outgoing = core_next_early(manager->core));)
        listener_send_message(manager->listener, outgoing->peer, outgoing->message);
}

int64_t commits_advance(manager_t *manager)
{
    int64_t now = clock_steady();

    early_send(manager);
    if (!io_thread_is_idle(manager->io_threads[IO_THREAD_STORE]))
        return INT64_MAX;
    if (manager->stuck && now < manager->retry_at)
        return manager->retry_at;
    if (!manager->stuck && now >= manager->maintenance_at && maintenance_post(manager, now))
        return INT64_MAX;

    batch_t *batch = manager->stuck ?: core_take_batch(manager->core);

    early_send(manager);
    if (!batch)
        return maintenance_post(manager, now) || manager->retry_at <= now ? INT64_MAX
                                                                          : manager->retry_at;
    if (!batch_needs_disk(batch)) {
        batch_write_here(manager, batch);
        return now;
    }
    commit_post(manager, (commit_t){{batch_write, batch_written}, .batch = batch});
    return INT64_MAX;
}

void commits_finish(manager_t *manager)
{
    io_thread_finish(manager->io_threads[IO_THREAD_STORE]);

    batch_t *last = manager->stuck ? NULL : core_take_batch(manager->core);

    if (last)
        batch_write_here(manager, last);
}
