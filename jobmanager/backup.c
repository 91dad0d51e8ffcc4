/* One backup at a time: the store copies the database, the cleanup thread packs it with the stored
 * files, and the admin Gets the archive, or it is a timed one. Removals queue behind the packing,
 * so every file that the copy names is still there. */
#include "common/base/clock.h"
#include "common/base/log.h"
#include "jobmanager/files/archive.h"
#include "jobmanager/manager.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define KEPT_UNREAD MINUTE
#define DAMAGE_NAMED 10

typedef struct {
    io_request_t io_request;
    manager_t *manager;
    uint64_t size;
    bool packed, database_sound;
    uint64_t job_with_bad_row;
    stored_names_t damaged;
    fault_t fault;
} packing_t;

static void backup_answer(manager_t *manager)
{
    Pb__Message reply = reply_for(manager, manager->backup.request);
    Pb__Stored stored = PB__STORED__INIT;

    stored.size = manager->backup.size;
    stored.complete = true;
    stored.damage = manager->backup.damage ?: "";
    reply.body_case = PB__MESSAGE__BODY_STORED;
    reply.stored = &stored;
    manager->backup.stage = BACKUP_READY;
    manager->backup.read_at = clock_steady();
    manager->backup.read_out = false;
    listener_send_message(manager->listener, manager->backup.peer, &reply);
}

static void backup_fail(manager_t *manager, const fault_t *fault)
{
    unlink(DATABASE_COPY);
    manager->backup.stage = BACKUP_NONE;
    if (manager->backup.is_timed)
        timed_backup_fail(manager, fault);
    else
        refusal_send(manager, manager->backup.peer, manager->backup.request,
                     PB__REFUSAL__CAUSE__FAILED, fault->text);
}

static bool backup_may_begin(const manager_t *manager)
{
    return manager->backup.stage == BACKUP_NONE ||
           (manager->backup.stage == BACKUP_READY && manager->backup.read_out);
}

void backup_request(manager_t *manager, peer_t peer, uint64_t request)
{
    backup_stage_t stage = manager->backup.stage;

    cleanup_tick(manager); /* so that what has just been retried is not found damaged */
    if (stage != BACKUP_NONE && !manager->backup.is_timed && request == manager->backup.request) {
        manager->backup.peer = peer;
        if (stage == BACKUP_READY)
            backup_answer(manager);
    } else if (backup_may_begin(manager)) {
        manager->backup.stage = BACKUP_WANTED;
        manager->backup.is_timed = false;
        manager->backup.peer = peer;
        manager->backup.request = request;
    } else {
        refusal_send(manager, peer, request, PB__REFUSAL__CAUSE__BUSY,
                     "another backup is under way");
    }
}

static void stream_look_for(void *damaged, const job_folder_t *folder, uint32_t task,
                            uint32_t attempt, Pb__Stream stream)
{
    stored_name_t name = {*folder, task, attempt, .stream = stream};
    arena_t arena = {0};
    char *path = stored_path(&arena, &name);

    if (access(path, F_OK) != 0 && errno == ENOENT) {
        log_fault("the stored file '%s' is missing, so the backup lacks it", path);
        VECTOR_PUSH(*(stored_names_t *)damaged, name);
    }
    arena_clear(&arena);
}

static void packing_work(io_request_t *io_request)
{
    packing_t *packing = (packing_t *)io_request;
    const manager_t *manager = packing->manager;
    bool timed = manager->backup.is_timed;
    arena_t arena = {0};
    archive_target_t target = {timed ? backup_draft_path(&arena, &manager->timed.folder)
                                     : BACKUP_ARCHIVE,
                               !timed, manager->reserve, &manager->stopping};

    unlink(BACKUP_ARCHIVE);
    packing->database_sound = store_audit(DATABASE_COPY, &packing->job_with_bad_row);
    store_list_streams(DATABASE_COPY, stream_look_for, &packing->damaged);
    file_store_put_back_all();
    packing->packed = archive_pack(&target, &packing->size, &packing->damaged, &packing->fault);
    arena_clear(&arena);
}

/* NULL if there is none. */
static char *damage_describe(manager_t *manager, const packing_t *packing)
{
    const stored_names_t *damaged = &packing->damaged;
    size_t count = !packing->database_sound;
    bytes_t words = {0};

    if (packing->job_with_bad_row)
        bytes_format(&words, "the database's rows of job %lu", packing->job_with_bad_row);
    else if (!packing->database_sound)
        bytes_format(&words, "the database, so keep your earlier backups");
    for (size_t i = 0; i < damaged->count; i++) {
        const stored_name_t *name = &damaged->at[i];
        uint64_t job = core_folder_job(manager->core, &name->folder);

        if (job)
            cleanup_note_damage(manager, name);
        if (!job || ++count > DAMAGE_NAMED)
            continue;
        bytes_add_text(&words, count > 1 ? ", " : "");
        if (name->task)
            bytes_format(&words, "what task %u of job %lu wrote", name->task, job);
        else
            bytes_format(&words, "an input of job %lu", job);
    }
    if (count > DAMAGE_NAMED)
        bytes_format(&words, ", and %zu more", count - DAMAGE_NAMED);
    return (char *)words.at;
}

static void packing_done(io_request_t *io_request)
{
    packing_t *packing = (packing_t *)io_request;
    manager_t *manager = packing->manager;

    manager->backup.size = packing->size;
    free(manager->backup.damage);
    manager->backup.damage = damage_describe(manager, packing);
    free(packing->damaged.at);
    if (!packing->packed) {
        backup_fail(manager, &packing->fault);
    } else if (manager->backup.is_timed) {
        manager->backup.stage = BACKUP_NONE;
        timed_backup_on_packed(manager, packing->size, manager->backup.damage);
    } else {
        backup_answer(manager);
    }
    free(packing);
}

void backup_on_copied(manager_t *manager, const fault_t *fault)
{
    packing_t packing = {{packing_work, packing_done}, .manager = manager};

    if (fault) {
        backup_fail(manager, fault);
        return;
    }
    manager->backup.stage = BACKUP_PACKING;
    io_thread_post(manager->io_threads[IO_THREAD_CLEANUP], mem_copy(&packing, sizeof packing));
}

void backup_on_read(manager_t *manager, const Pb__Get *get)
{
    manager->backup.read_at = clock_steady();
    manager->backup.read_out = get->offset + get->length >= manager->backup.size;
}

void backup_tick(manager_t *manager)
{
    if (manager->backup.stage == BACKUP_READY &&
        clock_steady() - manager->backup.read_at > KEPT_UNREAD) {
        unlink(BACKUP_ARCHIVE);
        manager->backup.stage = BACKUP_NONE;
    }
    if (backup_may_begin(manager) && timed_backup_is_due(manager)) {
        manager->backup.stage = BACKUP_WANTED;
        manager->backup.is_timed = true;
    }
}
