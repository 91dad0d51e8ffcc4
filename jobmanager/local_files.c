/* Puts and Gets that name a file on this machine: common/net/local_key.h. Offers have a thread of
 * their own, so that no Get waits for their syncs. It takes one batch at a time while the next
 * fills. */
#include "common/net/local_key.h"
#include "jobmanager/files/show_local.h"
#include "jobmanager/files/take_local.h"
#include "jobmanager/manager.h"

#include <stdlib.h>

#define BATCH_OFFERS 64
#define BATCH_BYTES (32 * MIB) /* beyond this a shared sync saves less than the first ones wait */

typedef struct local_request {
    io_request_t io_request; /* of a Get */
    STAILQ_ENTRY(local_request) link;
    manager_t *manager;
    peer_t peer;
    arena_t arena;
    local_offer_t offer; /* a Get has only the name */
    Pb__Message reply;
} local_request_t;

typedef struct {
    io_request_t io_request;
    manager_t *manager;
    uint64_t reserve;
    local_request_t *requests[BATCH_OFFERS];
    size_t count;
} offer_batch_t;

void local_files_open(manager_t *manager)
{
    STAILQ_INIT(&manager->local.offers);
    manager->local.has_key = local_key_make(manager->config.listen, &manager->local.key);
}

void local_files_close(manager_t *manager)
{
    if (manager->local.has_key)
        local_key_remove(manager->config.listen);
}

static void request_finish(io_request_t *io_request)
{
    local_request_t *request = (local_request_t *)io_request;

    listener_send_message(request->manager->listener, request->peer, &request->reply);
    arena_clear(&request->arena);
    free(request);
}

static void get_work(io_request_t *io_request)
{
    local_request_t *request = (local_request_t *)io_request;

    file_store_show_local(request->manager->folder, &request->offer.name, &request->arena,
                          wire_set_body(&request->arena, &request->reply, PB__MESSAGE__BODY_CHUNK));
}

static void batch_work(io_request_t *io_request)
{
    const offer_batch_t *batch = (offer_batch_t *)io_request;
    local_offer_t *offers[BATCH_OFFERS];

    for (size_t i = 0; i < batch->count; i++)
        offers[i] = &batch->requests[i]->offer;
    file_store_take_local(offers, batch->count, batch->reserve);
}

static void batch_start(manager_t *manager);

static void batch_done(io_request_t *io_request)
{
    offer_batch_t *batch = (offer_batch_t *)io_request;

    batch_start(batch->manager);
    for (size_t i = 0; i < batch->count; i++) {
        local_request_t *request = batch->requests[i];
        Pb__Stored *stored =
            wire_set_body(&request->arena, &request->reply, PB__MESSAGE__BODY_STORED);

        stored->complete = request->offer.taken;
        stored->size = stored->complete ? request->offer.put->size : 0;
        disk_use_on_put(batch->manager, &request->offer.name.folder, (int64_t)stored->size);
        request_finish(&request->io_request);
    }
    free(batch);
}

static void batch_start(manager_t *manager)
{
    io_thread_t *thread = manager->io_threads[IO_THREAD_OFFERS];
    offer_batch_t batch = {{batch_work, batch_done}, manager, .reserve = manager->reserve};
    local_request_t *next;
    uint64_t bytes = 0;

    while (io_thread_is_idle(thread) && batch.count < BATCH_OFFERS && bytes < BATCH_BYTES &&
           (next = STAILQ_FIRST(&manager->local.offers))) {
        STAILQ_REMOVE_HEAD(&manager->local.offers, link);
        batch.requests[batch.count++] = next;
        bytes += next->offer.put->size;
    }
    if (batch.count > 0)
        io_thread_post(thread, mem_copy(&batch, sizeof batch));
}

static bool shows_key(const manager_t *manager, const Pb__Message *message)
{
    if (message->body_case == PB__MESSAGE__BODY_GET)
        return local_key_matches(&manager->local.key, message->get->local_key);
    return message->put->local && local_key_matches(&manager->local.key, message->put->local->key);
}

bool local_files_serve(manager_t *manager, peer_t peer, const job_folder_t *folder,
                       const Pb__Message *message, arena_t *arena)
{
    Pb__Put *put = message->body_case == PB__MESSAGE__BODY_PUT ? message->put : NULL;
    /* The core has to hear of a save, and only the file store's thread tells it. */
    bool is_local = manager->local.has_key && shows_key(manager, message) &&
                    !(put && stream_is_save(put->file->stream));

    if (is_local && put && !put->local->length) /* only the file store refuses */
        is_local = put->size <= core_quota_room(manager->core, folder, put->file->task);
    if (put && !is_local)
        put->local = NULL;
    if (!is_local || (put && put->local->length))
        return false;

    local_request_t *request = mem_zeroed(sizeof *request);

    *request = (local_request_t){
        .io_request = {get_work, request_finish},
        .manager = manager,
        .peer = peer,
        .offer = {stored_name_of(folder, put ? put->file : message->get->file), put},
        .reply = reply_for(manager, message->request),
    };
    arena_adopt(&request->arena, arena);
    if (put) {
        STAILQ_INSERT_TAIL(&manager->local.offers, request, link);
        batch_start(manager);
    } else {
        io_thread_post(manager->io_threads[IO_THREAD_FILE_STORE], &request->io_request);
    }
    return true;
}
