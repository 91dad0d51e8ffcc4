/* Says when a timed backup is due, and files the one that backup.c has packed. The folder may be on
 * another machine, so only the cleanup thread touches it. */
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/units.h"
#include "jobmanager/files/disk.h"
#include "jobmanager/manager.h"

#include <stdlib.h>
#include <string.h>

#define RETRY_LIMIT HOUR
#define PREFIX_DIGITS 8

typedef struct {
    io_request_t io_request;
    manager_t *manager;
    arena_t arena;
    fault_t fault;
    bool succeeded;
    backup_times_t latest;
    char *damage;
    const char *path;
    uint64_t size, free_bytes;
} visit_t;

static void visit_post(manager_t *manager, visit_t visit)
{
    visit.manager = manager;
    io_thread_post(manager->io_threads[IO_THREAD_CLEANUP], mem_copy(&visit, sizeof visit));
}

static void round_end(manager_t *manager, int64_t rest)
{
    manager->timed.stage = TIMED_RESTING;
    manager->timed.due_at = clock_steady() + rest;
}

void timed_backup_fail(manager_t *manager, const fault_t *fault)
{
    int64_t rest = MIN(manager->config.backup_every, RETRY_LIMIT);

    if (!manager->stopping)
        event_raise(manager, EVENT_BACKUP_FAILED, "the backup failed: %s. It is tried again in %s",
                    fault->text, units_duration(rest).text);
    round_end(manager, rest);
}

static void opening_work(io_request_t *io_request)
{
    visit_t *visit = (visit_t *)io_request;

    visit->succeeded =
        backup_folder_open(&visit->manager->timed.folder, &visit->latest, &visit->fault);
}

/* The folder is the only memory of the last backup, so restarts neither skip one nor add one. */
static void opening_done(io_request_t *io_request)
{
    visit_t *visit = (visit_t *)io_request;
    manager_t *manager = visit->manager;
    int64_t now = clock_wall(), every = manager->config.backup_every;
    int64_t age = now - visit->latest.any;

    if (visit->succeeded)
        core_set_backup_time(manager->core, visit->latest.sound);
    if (!visit->succeeded)
        timed_backup_fail(manager, &visit->fault);
    else if (age >= 0 && age < every)
        round_end(manager, every - age);
    else
        manager->timed.stage = TIMED_DUE;
    free(visit);
}

static void filing_work(io_request_t *io_request)
{
    visit_t *visit = (visit_t *)io_request;
    const manager_t *manager = visit->manager;

    visit->path = backup_folder_add(&visit->arena, &manager->timed.folder, manager->timed.began_at,
                                    !visit->damage, &visit->fault);
    visit->free_bytes = disk_free_at(manager->timed.folder.path);
}

static void filing_done(io_request_t *io_request)
{
    visit_t *visit = (visit_t *)io_request;
    manager_t *manager = visit->manager;
    int64_t every = manager->config.backup_every, took = clock_wall() - manager->timed.began_at;

    round_end(manager, MIN(MAX(every - took, every / 2), every));
    if (!visit->path) {
        timed_backup_fail(manager, &visit->fault);
    } else if (visit->damage) {
        event_raise(manager, EVENT_BACKUP_FAILED,
                    "the backup found damage: '%s' has all but %s. Check the manager's disk, and "
                    "then retry or destroy those jobs",
                    visit->path, visit->damage);
    } else {
        log_info("wrote and checked the backup '%s', of %s", visit->path,
                 units_size(visit->size).text);
        core_set_backup_time(manager->core, manager->timed.began_at);
    }
    if (visit->path)
        disk_low_review(manager, &manager->timed.disk_low, manager->timed.folder.path,
                        visit->free_bytes);
    arena_clear(&visit->arena);
    free(visit->damage);
    free(visit);
}

void timed_backup_on_packed(manager_t *manager, uint64_t size, const char *damage)
{
    visit_post(manager, (visit_t){{filing_work, filing_done},
                                  .damage = damage ? mem_string(damage) : NULL,
                                  .size = size});
}

/* A cluster that begins anew has another key, and so leaves the old one's backups alone. */
static void folder_choose(manager_t *manager)
{
    key_pair_t keys = key_pair_from_secret(&manager->identity.secret_key);
    digest_t digest = digest_of(&keys.public_key, sizeof keys.public_key);
    backup_folder_t *folder = &manager->timed.folder;

    free(folder->prefix);
    folder->prefix = mem_format("jobmanager-%.*s-", PREFIX_DIGITS, digest_name(digest.bytes).text);
    mem_replace(&folder->path, manager->config.backup_folder);
    folder->kept = manager->config.backup_keep;
}

bool timed_backup_is_due(manager_t *manager)
{
    if (manager->timed.stage == TIMED_DUE && manager->disk != DISK_FINE) {
        const disk_words_t *words = disk_words(manager->disk);
        fault_t fault;

        fault_record(&fault, FAULT_FAILED, "the manager's %s is %s", words->subject,
                     words->problem);
        timed_backup_fail(manager, &fault);
    }
    if (manager->timed.stage == TIMED_DUE) {
        manager->timed.stage = TIMED_BUSY;
        manager->timed.began_at = clock_wall();
        return true;
    }
    if (manager->timed.stage == TIMED_RESTING && *manager->config.backup_folder &&
        (manager->timed.reloaded || clock_steady() >= manager->timed.due_at)) {
        manager->timed.stage = TIMED_BUSY;
        manager->timed.reloaded = false;
        folder_choose(manager);
        visit_post(manager, (visit_t){.io_request = {opening_work, opening_done}});
    }
    return false;
}
