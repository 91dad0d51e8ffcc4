/* Deletes the bytes that nobody will use: those of senders that have given up, and damaged streams
 * once their tasks are retried. Folders go only after each of the file store's threads has done
 * what it was given before, so that no earlier Put makes one again. */
#include "jobmanager/manager.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    io_request_t io_request; /* for its folders */
    manager_t *manager;
    abandoned_t abandoned;
    bool spares;
    size_t threads_left;
} dropping_t;

/* One thread's share of the parts. */
typedef struct {
    io_request_t io_request;
    dropping_t *dropping;
    size_t thread;
} visit_t;

typedef struct {
    io_request_t io_request;
    stored_name_t name;
} damaged_file_t;

static void visit_work(io_request_t *io_request)
{
    const visit_t *visit = (visit_t *)io_request;
    const abandoned_t *abandoned = &visit->dropping->abandoned;
    file_store_t *file_store = visit->dropping->manager->file_stores[visit->thread];

    for (size_t i = 0; i < abandoned->parts.count; i++)
        if (file_thread_of(&abandoned->parts.at[i]) == visit->thread)
            file_store_drop_part(file_store, &abandoned->parts.at[i]);
    for (size_t i = 0; i < abandoned->salvaged.count; i++)
        if (file_thread_of(&abandoned->salvaged.at[i]) == visit->thread)
            file_store_salvage(file_store, &abandoned->salvaged.at[i]);
}

static void visit_done(io_request_t *io_request)
{
    dropping_t *dropping = ((visit_t *)io_request)->dropping;

    if (--dropping->threads_left == 0)
        io_thread_post(dropping->manager->io_threads[IO_THREAD_FILES], &dropping->io_request);
    free(io_request);
}

static void dropping_work(io_request_t *io_request)
{
    const dropping_t *dropping = (dropping_t *)io_request;
    const abandoned_t *abandoned = &dropping->abandoned;

    for (size_t i = 0; i < abandoned->folders.count; i++)
        file_store_remove_folder(&abandoned->folders.at[i]);
    if (dropping->spares)
        file_store_drop_spares();
}

static void dropping_done(io_request_t *io_request)
{
    dropping_t *dropping = (dropping_t *)io_request;
    const abandoned_t *abandoned = &dropping->abandoned;
    manager_t *manager = dropping->manager;

    manager->droppings_ended++;
    for (size_t i = 0; i < abandoned->parts.count; i++)
        disk_use_review(manager, abandoned->parts.at[i].folder.owner);
    for (size_t i = 0; i < abandoned->folders.count; i++)
        disk_use_review(manager, abandoned->folders.at[i].owner);
    abandoned_free(&dropping->abandoned);
    free(dropping);
}

void cleanup_abandoned(manager_t *manager, bool room_needed)
{
    dropping_t dropping = {
        {dropping_work, dropping_done},
        manager,
        unfinished_review(&manager->unfinished, manager->core, manager->listener, room_needed),
        room_needed && file_store_has_spares(),
        FILE_THREADS};
    bool any = dropping.spares || dropping.abandoned.salvaged.count ||
               dropping.abandoned.parts.count + dropping.abandoned.folders.count > 0;

    if (!any)
        return;
    manager->droppings_begun++;

    visit_t visit = {{visit_work, visit_done}, .dropping = mem_copy(&dropping, sizeof dropping)};

    for (; visit.thread < FILE_THREADS; visit.thread++)
        io_thread_post(manager->io_threads[IO_THREAD_FILES + visit.thread],
                       mem_copy(&visit, sizeof visit));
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

    file_thread_post(manager, name, mem_copy(&file, sizeof file));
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
