/* Passes permitted Puts and Gets to the file store's threads, and removals to the cleanup thread.
 */
#include "jobmanager/files/take_local.h"
#include "jobmanager/manager.h"

#include <stdlib.h>
#include <unistd.h>

#define BULK_BYTES_LIMIT (256 * MIB)

typedef struct {
    io_request_t io_request;
    manager_t *manager;
    peer_t peer;
    job_folder_t folder;
    arena_t arena;
    const Pb__Message *request;
    Pb__Message reply;
    size_t weight;
    stored_name_t name;
    bool completed, lacked_room, by_key;
    served_t served;
    uint64_t size;            /* of what is put */
    uint64_t droppings_ended; /* when it came */
    allowance_t allowance;
    bytes_t encoded;
} transfer_t;

typedef struct {
    io_request_t io_request;
    manager_t *manager;
    job_folders_t folders;
    freed_files_t values;
} removal_t;

Pb__Message reply_for(const manager_t *manager, uint64_t request)
{
    Pb__Message reply = PB__MESSAGE__INIT;

    reply.version = PROTOCOL_VERSION;
    reply.request = request;
    reply.database = manager->identity.database;
    return reply;
}

void refusal_send(manager_t *manager, peer_t peer, uint64_t request, Pb__Refusal__Cause cause,
                  const char *text)
{
    Pb__Message reply = reply_for(manager, request);
    Pb__Refusal refusal = PB__REFUSAL__INIT;

    refusal.cause = cause;
    refusal.text = (char *)text;
    reply.body_case = PB__MESSAGE__BODY_REFUSAL;
    reply.refusal = &refusal;
    listener_send_message(manager->listener, peer, &reply);
}

static void transfer_work(io_request_t *io_request)
{
    transfer_t *transfer = (transfer_t *)io_request;
    const Pb__Message *request = transfer->request, *reply = &transfer->reply;
    Pb__Put *put = request->body_case == PB__MESSAGE__BODY_PUT ? request->put : NULL;

    transfer->size = put ? put->size : 0;
    if (put && put->local)
        file_store_take_piece(put, &transfer->arena);
    transfer->served = file_store_serve(
        transfer->manager->file_stores[file_thread_of(&transfer->name)], &transfer->folder,
        &transfer->allowance, request, &transfer->arena, &transfer->reply);
    if (transfer->served == FILE_STORE_UNFINISHED)
        return;
    transfer->completed = reply->body_case == PB__MESSAGE__BODY_STORED && reply->stored->complete;
    transfer->lacked_room = reply->body_case == PB__MESSAGE__BODY_REFUSAL &&
                            reply->refusal->cause == PB__REFUSAL__CAUSE__DISK_FULL;
    wire_encode(reply, &transfer->encoded);
    arena_clear(&transfer->arena);
}

/* Its job will not be submitted, so what has come of it can go. */
static void submission_drop(const transfer_t *transfer)
{
    unfinished_on_refused(&transfer->manager->unfinished, &transfer->folder);
    cleanup_abandoned(transfer->manager, false);
}

static void quota_refuse(const transfer_t *transfer)
{
    manager_t *manager = transfer->manager;

    refusal_send(manager, transfer->peer, transfer->reply.request, PB__REFUSAL__CAUSE__DISK_FULL,
                 core_on_over_quota(manager->core, &transfer->folder, transfer->name.task,
                                    transfer->allowance.wanted));
    if (transfer->by_key)
        submission_drop(transfer);
}

/* Returns whether there will be room now. */
static bool room_seek(const transfer_t *transfer)
{
    manager_t *manager = transfer->manager;

    cleanup_abandoned(manager, true);
    if (manager->droppings_begun > transfer->droppings_ended)
        return true;
    if (transfer->name.task)
        core_on_no_room(manager->core, &transfer->folder, transfer->name.task);
    else if (transfer->by_key)
        submission_drop(transfer);
    return false;
}

static void transfer_done(io_request_t *io_request)
{
    transfer_t *transfer = (transfer_t *)io_request;
    manager_t *manager = transfer->manager;
    const stored_name_t *name = &transfer->name;

    if (transfer->served == FILE_STORE_UNFINISHED) {
        file_thread_post(manager, name, io_request);
        return;
    }
    manager->bulk_bytes -= transfer->weight;
    if (transfer->served == FILE_STORE_FOUND_DAMAGE)
        cleanup_note_damage(manager, name);
    if (transfer->completed || transfer->allowance.change)
        disk_use_on_put(manager, &transfer->folder, transfer->allowance.change);
    if (transfer->completed)
        unfinished_on_complete(&manager->unfinished, name);
    if (transfer->completed && stream_is_save(name->stream))
        core_on_save_stored(manager->core, transfer->peer, transfer->reply.request, &name->folder,
                            name->task, &(save_t){name->attempt, name->stream, transfer->size});
    else if (transfer->allowance.wanted)
        quota_refuse(transfer);
    else if (transfer->lacked_room && room_seek(transfer))
        refusal_send(manager, transfer->peer, transfer->reply.request, PB__REFUSAL__CAUSE__BUSY,
                     "the manager is making room");
    else
        listener_send(manager->listener, transfer->peer, &transfer->encoded);
    free(transfer->encoded.at);
    free(transfer);
}

static void transfer_post(manager_t *manager, transfer_t *transfer, arena_t *arena)
{
    const Pb__Message *request = transfer->request;
    bool is_put = request->body_case == PB__MESSAGE__BODY_PUT;
    const Pb__FileRef *file = is_put ? request->put->file : request->get->file;

    transfer->name = stored_name_of(&transfer->folder, file);
    transfer->by_key = !file->job;
    if (is_put && !unfinished_on_put(&manager->unfinished, &transfer->name, transfer->by_key,
                                     transfer->peer)) {
        refusal_send(manager, transfer->peer, request->request, PB__REFUSAL__CAUSE__DISK_FULL,
                     "the manager has dropped this job's files, for lack of room or because they "
                     "stopped coming: submit it again");
        return;
    }
    if (is_put)
        transfer->allowance.room =
            core_quota_room(manager->core, &transfer->folder, transfer->name.task);
    if (file->backup)
        backup_on_read(manager, request->get);
    manager->bulk_bytes += transfer->weight;
    arena_adopt(&transfer->arena, arena);
    file_thread_post(manager, &transfer->name, mem_copy(transfer, sizeof *transfer));
}

void bulk_serve(manager_t *manager, const sender_t *from, Pb__Message *request, arena_t *arena)
{
    bool is_get = request->body_case == PB__MESSAGE__BODY_GET;
    transfer_t transfer = {
        .io_request = {transfer_work, transfer_done},
        .manager = manager,
        .peer = from->peer,
        .request = request,
        .droppings_ended = manager->droppings_ended,
        .reply = reply_for(manager, request->request),
        .weight = arena->total + (is_get ? MIN(request->get->length, BULK_CHUNK) : 0),
    };
    const Pb__Message *refusal = core_permit(manager->core, from, request, &transfer.folder);

    if (refusal) {
        listener_send_message(manager->listener, from->peer, refusal);
    } else if (request->body_case == PB__MESSAGE__BODY_BACKUP) {
        backup_request(manager, from->peer, request->request);
    } else if (manager->bulk_bytes > BULK_BYTES_LIMIT) {
        refusal_send(manager, from->peer, request->request, PB__REFUSAL__CAUSE__BUSY,
                     "the manager's disk is busy");
    } else if (!local_files_serve(manager, from->peer, &transfer.folder, request, arena)) {
        transfer_post(manager, &transfer, arena);
    }
}

static void removal_work(io_request_t *io_request)
{
    const removal_t *removal = (removal_t *)io_request;

    for (size_t i = 0; i < removal->values.count; i++) {
        const freed_file_t *file = &removal->values.at[i];
        stored_name_t name = {
            {file->owner, file->key}, file->task, file->attempt, .stream = file->stream};
        arena_t arena = {0};

        unlink(stored_path(&arena, &name));
        arena_clear(&arena);
    }
    for (size_t i = 0; i < removal->folders.count; i++)
        file_store_remove_folder(&removal->folders.at[i]);
}

static void removal_done(io_request_t *io_request)
{
    removal_t *removal = (removal_t *)io_request;

    for (size_t i = 0; i < removal->folders.count; i++)
        disk_use_review(removal->manager, removal->folders.at[i].owner);
    for (size_t i = 0; i < removal->values.count; i++)
        disk_use_review(removal->manager, removal->values.at[i].owner);
    free(removal->folders.at);
    free(removal->values.at);
    free(removal);
}

void files_remove(manager_t *manager, batch_t *batch)
{
    size_t count = batch->destroyed.count;

    if (count == 0 && batch->freed.count == 0)
        return;

    removal_t removal = {
        {removal_work, removal_done},
        manager,
        {mem_copy(batch->destroyed.at, count * sizeof(job_folder_t)), count, count},
        batch->freed};

    batch->freed = (freed_files_t){0};
    io_thread_post(manager->io_threads[IO_THREAD_CLEANUP], mem_copy(&removal, sizeof removal));
}

static void sweep_work(io_request_t *io_request)
{
    file_store_sweep(&((removal_t *)io_request)->folders);
}

static void sweep_done(io_request_t *io_request)
{
    removal_t *sweep = (removal_t *)io_request;

    for (size_t i = 0; i < sweep->folders.count; i++)
        if (!core_owns_folder(sweep->manager->core, &sweep->folders.at[i]))
            unfinished_adopt_folder(&sweep->manager->unfinished, &sweep->folders.at[i]);
    removal_done(io_request);
}

void folders_sweep(manager_t *manager)
{
    removal_t sweep = {{sweep_work, sweep_done}, .manager = manager};

    io_thread_post(manager->io_threads[IO_THREAD_CLEANUP], mem_copy(&sweep, sizeof sweep));
}
