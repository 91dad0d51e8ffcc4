/* The running daemon: the core, with its socket and its I/O threads. */
#pragma once

#include "common/net/listener.h"
#include "jobmanager/config.h"
#include "jobmanager/events.h"
#include "jobmanager/files/backup_folder.h"
#include "jobmanager/files/file_store.h"
#include "jobmanager/files/unfinished.h"
#include "jobmanager/io_thread.h"
#include "jobmanager/net/beacon.h"
#include "jobmanager/store/store.h"

#include <stdatomic.h>

#define FILE_THREADS 16

typedef enum {
    IO_THREAD_STORE,   /* the database */
    IO_THREAD_CLEANUP, /* removing and packing whole folders */
    IO_THREAD_MEASURE, /* what each user's files take */
    IO_THREAD_EVENTS,  /* the admin's command */
    IO_THREAD_FILES,   /* the first of those for Put and Get */
    IO_THREAD_COUNT = IO_THREAD_FILES + FILE_THREADS,
} io_thread_name_t;

typedef enum {
    BACKUP_NONE,
    BACKUP_WANTED,
    BACKUP_COPYING,
    BACKUP_PACKING,
    BACKUP_READY,
} backup_stage_t;

typedef enum {
    TIMED_RESTING,
    TIMED_DUE,
    TIMED_BUSY,
} timed_stage_t;

struct manager {
    config_t config;
    int argc;
    char **argv;
    char *folder;
    identity_t identity;
    core_t *core;
    store_t *store;
    file_store_t *file_stores[FILE_THREADS];
    listener_t *listener;
    beacon_t *beacon; /* may be NULL */
    io_thread_t *io_threads[IO_THREAD_COUNT];
    int64_t started_at;
    uint32_t cpus;
    atomic_bool stopping;
    event_groups_t events;

    uint64_t reserve;
    disk_t disk;
    bool disk_low;
    batch_t *stuck; /* its commit failed, and is tried again */
    disk_t trouble; /* why */
    unsigned rebuilds;
    bool checkpoint_fails;
    int64_t retry_at, maintenance_at;
    size_t bulk_bytes;
    unfinished_t unfinished;
    uint64_t droppings_begun, droppings_ended; /* of abandoned files */
    VECTOR(struct relayed_tunnel) tunnels;
    stored_names_t damaged; /* streams whose tasks wait for a retry */

    struct {
        bool has_key;
        curve_key_t key;
    } local;

    struct {
        backup_stage_t stage;
        peer_t peer;
        uint64_t request, size;
        int64_t read_at;
        bool read_out, is_timed;
        char *damage; /* words for what it lacks */
    } backup;

    struct {
        timed_stage_t stage;
        backup_folder_t folder; /* changes only between two backups */
        int64_t due_at, began_at;
        bool reloaded, disk_low;
    } timed;

    struct {
        ranges_t changed; /* users whose files are to be measured */
        int64_t due_at;
    } disk_use;
};

/* state_folder.c: locks and enters it, restores if asked, and recovers the core */
bool state_folder_open(manager_t *manager, fault_t *fault);
bool admin_profile_write(manager_t *manager, fault_t *fault);

/* commits.c: keeps the store's I/O thread busy, and returns when it next needs a turn */
int64_t commits_advance(manager_t *manager);
void commits_finish(manager_t *manager);
void disk_check(manager_t *manager);

/* file_threads.c */
size_t file_thread_of(const stored_name_t *name);
void file_thread_post(manager_t *manager, const stored_name_t *name, io_request_t *io_request);

/* bulk.c */
void bulk_serve(manager_t *manager, const sender_t *from, Pb__Message *request, arena_t *arena);
void files_remove(manager_t *manager, batch_t *batch); /* once it is on disk */
void folders_sweep(manager_t *manager);
Pb__Message reply_for(const manager_t *manager, uint64_t request);
void refusal_send(manager_t *manager, peer_t peer, uint64_t request, Pb__Refusal__Cause cause,
                  const char *text);

/* local_files.c. The last is false for a Put or Get that is the file store's to serve, and leaves
 * `local` in a Put only with the right key. */
void local_files_open(manager_t *manager);
void local_files_close(manager_t *manager);
bool local_files_serve(manager_t *manager, peer_t peer, const job_folder_t *folder,
                       const Pb__Message *message, arena_t *arena);

/* tunnels.c */
void tunnels_serve(manager_t *manager, const sender_t *from, const Pb__Message *request);
void tunnels_expire(manager_t *manager);

/* cleanup.c */
void cleanup_abandoned(manager_t *manager, bool room_needed);
void cleanup_note_damage(manager_t *manager, const stored_name_t *name);
void cleanup_recall_damage(manager_t *manager); /* that an earlier run found */
void cleanup_tick(manager_t *manager);
void cleanup_free(manager_t *manager);

/* backup.c */
void backup_request(manager_t *manager, peer_t peer, uint64_t request);
void backup_on_copied(manager_t *manager, const fault_t *fault);
void backup_on_read(manager_t *manager, const Pb__Get *get);
void backup_tick(manager_t *manager);

/* timed_backup.c. After the first is true, one of the others has to follow. */
bool timed_backup_is_due(manager_t *manager);
void timed_backup_on_packed(manager_t *manager, uint64_t size, const char *damage);
void timed_backup_fail(manager_t *manager, const fault_t *fault);

/* disk_use.c */
void disk_use_start(manager_t *manager);
void disk_use_on_put(manager_t *manager, const job_folder_t *folder, int64_t change);
void disk_use_review(manager_t *manager, uint32_t owner); /* whose files have changed */
void disk_use_tick(manager_t *manager);

/* revocations.c */
void revocations_load(manager_t *manager);
void revocations_store(const batch_t *batch);

/* loop.c */
void manager_run(manager_t *manager, int signals);
moment_t moment_now(void);
