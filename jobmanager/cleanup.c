/* Deletes the bytes that nobody will use: those of senders that have given up, and damaged streams
 * once their tasks are retried. It does so on the file store's thread, not the cleanup thread, so
 * that the next Put finds the room. */
#include "jobmanager/manager.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    io_request_t io_request;
    manager_t *manager;
    abandoned_t abandoned;
    bool spares;
} dropping_t;

typedef struct {
    io_request_t io_request;
    stored_name_t name;
} damaged_file_t;

static void dropping_work(io_request_t *io_request)
{
    const dropping_t *dropping = (dropping_t *)io_request;
    const abandoned_t *abandoned = &dropping->abandoned;

    for (size_t i = 0; i < abandoned->parts.count; i++)
        file_store_drop_part(dropping->manager->file_store, abandoned->parts.at[i]);
    for (size_t i = 0; i < abandoned->salvaged.count; i++)
        file_store_salvage(dropping->manager->file_store, &abandoned->salvaged.at[i]);
    for (size_t i = 0; i < abandoned->folders.count; i++)
        file_store_remove_folder(&abandoned->folders.at[i]);
    if (dropping->spares)
        file_store_drop_spares();
}

static void dropping_done(io_request_t *io_request)
{
    dropping_t *dropping = (dropping_t *)io_request;
    const abandoned_t *abandoned = &dropping->abandoned;
    stored_name_t name;

    for (size_t i = 0; i < abandoned->parts.count; i++)
        if (stored_path_parse(abandoned->parts.at[i], &name))
            disk_use_review(dropping->manager, name.folder.owner);
    for (size_t i = 0; i < abandoned->folders.count; i++)
        disk_use_review(dropping->manager, abandoned->folders.at[i].owner);
    abandoned_free(&dropping->abandoned);
    free(dropping);
}

bool cleanup_abandoned(manager_t *manager, bool room_needed)
{
    dropping_t dropping = {
        {dropping_work, dropping_done},
        manager,
        unfinished_review(&manager->unfinished, manager->core, manager->listener, room_needed),
        room_needed && file_store_has_spares()};
    bool any = dropping.spares || dropping.abandoned.salvaged.count ||
               dropping.abandoned.parts.count + dropping.abandoned.folders.count > 0;

    if (any)
        io_thread_post(manager->io_threads[IO_THREAD_FILE_STORE],
                       mem_copy(&dropping, sizeof dropping));
    return any;
}

static void discard_work(io_request_t *io_request)
{
    const stored_name_t *name = &((damaged_file_t *)io_request)->name;
    arena_t arena = {0};

    if (name->task) {
        unlink(stored_path(&arena, name));
        unlink(stored_damage_path(&arena, name));
    } else {
        file_store_distrust(&arena, name);
    }
    arena_clear(&arena);
}

/* So that a retry still knows of it after a restart. */
static void mark_work(io_request_t *io_request)
{
    arena_t arena = {0};

    mkdir(DAMAGED_FOLDER, 0700);
    mknod(stored_damage_path(&arena, &((damaged_file_t *)io_request)->name), S_IFREG | 0600, 0);
    arena_clear(&arena);
}

static void damaged_file_done(io_request_t *io_request)
{
    free(io_request);
}

static void damaged_file_post(manager_t *manager, const stored_name_t *name,
                              void work(io_request_t *))
{
    damaged_file_t file = {{work, damaged_file_done}, *name};

    io_thread_post(manager->io_threads[IO_THREAD_FILE_STORE], mem_copy(&file, sizeof file));
}

void cleanup_note_damage(manager_t *manager, const stored_name_t *name)
{
    stored_names_t *damaged = &manager->damaged;

    if (!name->task) {
        damaged_file_post(manager, name, discard_work);
        return;
    }
    if (stream_is_save(name->stream)) {
        core_on_save_damaged(manager->core, &name->folder, name->task,
                             &(save_t){name->attempt, .stream = name->stream});
        return;
    }
    core_on_damaged_file(manager->core, &name->folder, name->task, name->attempt);
    for (size_t i = 0; i < damaged->count; i++)
        if (memcmp(&damaged->at[i], name, sizeof *name) == 0)
            return;
    VECTOR_PUSH(*damaged, *name);
    damaged_file_post(manager, name, mark_work);
}

void cleanup_recall_damage(manager_t *manager)
{
    manager->damaged = stored_names_matching(DAMAGED_FOLDER "/*.*");
    for (size_t i = 0; i < manager->damaged.count; i++) {
        const stored_name_t *name = &manager->damaged.at[i];

        core_on_damaged_file(manager->core, &name->folder, name->task, name->attempt);
    }
}

void cleanup_tick(manager_t *manager)
{
    stored_names_t *damaged = &manager->damaged;

    cleanup_abandoned(manager, manager->disk == DISK_FULL);
    for (size_t i = damaged->count; i-- > 0;)
        if (!core_has_damaged_files(manager->core, &damaged->at[i].folder)) {
            damaged_file_post(manager, &damaged->at[i], discard_work);
            damaged->at[i] = damaged->at[--damaged->count];
        }
}

void cleanup_free(manager_t *manager)
{
    unfinished_free(&manager->unfinished);
    free(manager->damaged.at);
    free(manager->disk_use.changed.at);
    free(manager->backup.damage);
    free(manager->timed.folder.path);
    free(manager->timed.folder.prefix);
}
