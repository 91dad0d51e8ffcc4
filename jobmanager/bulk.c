/* Passes permitted Puts and Gets to the shelf's lane, and removals to the janitor's. */
#include "jobmanager/manager.h"

#include <stdlib.h>

#define BULK_BYTES_LIMIT (256 * MIB)

typedef struct {
    errand_t errand;
    manager_t *manager;
    peer_t peer;
    job_folder_t folder;
    arena_t arena;
    const Pb__Message *request;
    Pb__Message reply;
    size_t weight;
    bytes_t encoded;
} transfer_t;

typedef struct {
    errand_t errand;
    manager_t *manager;
    job_folders_t folders;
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
    gate_send_message(manager->gate, peer, &reply);
}

static void transfer_work(errand_t *errand)
{
    transfer_t *transfer = (transfer_t *)errand;

    shelf_serve(transfer->manager->shelf, &transfer->folder, transfer->request, &transfer->arena,
                &transfer->reply);
    wire_encode(&transfer->reply, &transfer->encoded);
    arena_clear(&transfer->arena);
}

static void transfer_done(errand_t *errand)
{
    transfer_t *transfer = (transfer_t *)errand;

    transfer->manager->bulk_bytes -= transfer->weight;
    gate_send(transfer->manager->gate, transfer->peer, &transfer->encoded);
    free(transfer);
}

void bulk_serve(manager_t *manager, const sender_t *from, Pb__Message *request, arena_t *arena)
{
    bool is_get = request->body_case == PB__MESSAGE__BODY_GET;
    transfer_t transfer = {
        .errand = {transfer_work, transfer_done},
        .manager = manager,
        .peer = from->peer,
        .request = request,
        .reply = reply_for(manager, request->request),
        .weight = arena->total + (is_get ? MIN(request->get->length, BULK_CHUNK) : 0),
    };
    const Pb__Message *refusal = core_permit(manager->core, from, request, &transfer.folder);

    if (refusal) {
        gate_send_message(manager->gate, from->peer, refusal);
    } else if (request->body_case == PB__MESSAGE__BODY_BACKUP) {
        backup_request(manager, from->peer, request->request);
    } else if (manager->bulk_bytes > BULK_BYTES_LIMIT) {
        refusal_send(manager, from->peer, request->request, PB__REFUSAL__CAUSE__BUSY,
                     "the manager's disk is busy");
    } else {
        if (is_get && request->get->file->backup)
            backup_on_read(manager, request->get);
        manager->bulk_bytes += transfer.weight;
        arena_adopt(&transfer.arena, arena);
        lane_post(manager->lanes[LANE_SHELF], mem_copy(&transfer, sizeof transfer));
    }
}

static void removal_work(errand_t *errand)
{
    const removal_t *removal = (removal_t *)errand;

    for (size_t i = 0; i < removal->folders.count; i++)
        shelf_remove_folder(&removal->folders.at[i]);
}

static void removal_done(errand_t *errand)
{
    free(((removal_t *)errand)->folders.at);
    free(errand);
}

void folders_remove(manager_t *manager, const job_folder_t *folders, size_t count)
{
    if (count == 0)
        return;

    removal_t removal = {{removal_work, removal_done},
                         manager,
                         {mem_copy(folders, count * sizeof *folders), count, count}};

    lane_post(manager->lanes[LANE_JANITOR], mem_copy(&removal, sizeof removal));
}

static void sweep_work(errand_t *errand)
{
    shelf_sweep(&((removal_t *)errand)->folders);
}

static void sweep_done(errand_t *errand)
{
    removal_t *sweep = (removal_t *)errand;
    size_t orphans = 0;

    for (size_t i = 0; i < sweep->folders.count; i++)
        if (!core_owns_folder(sweep->manager->core, &sweep->folders.at[i]))
            sweep->folders.at[orphans++] = sweep->folders.at[i];
    folders_remove(sweep->manager, sweep->folders.at, orphans);
    removal_done(errand);
}

void folders_sweep(manager_t *manager)
{
    removal_t sweep = {{sweep_work, sweep_done}, .manager = manager};

    lane_post(manager->lanes[LANE_JANITOR], mem_copy(&sweep, sizeof sweep));
}
