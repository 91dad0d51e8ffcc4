/* Puts and Gets that name a file on this machine: common/net/local_key.h. */
#include "common/net/local_key.h"
#include "jobmanager/files/show_local.h"
#include "jobmanager/files/take_local.h"
#include "jobmanager/manager.h"

#include <stdlib.h>

typedef struct {
    io_request_t io_request;
    manager_t *manager;
    peer_t peer;
    arena_t arena;
    stored_name_t name;
    const Pb__Put *put; /* NULL for a Get */
    Pb__Message reply;
} local_request_t;

void local_files_open(manager_t *manager)
{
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

    if (request->put)
        disk_use_on_put(request->manager, &request->name.folder,
                        (int64_t)request->reply.stored->size);
    listener_send_message(request->manager->listener, request->peer, &request->reply);
    arena_clear(&request->arena);
    free(request);
}

static void get_work(io_request_t *io_request)
{
    local_request_t *request = (local_request_t *)io_request;

    file_store_show_local(request->manager->folder, &request->name, &request->arena,
                          wire_set_body(&request->arena, &request->reply, PB__MESSAGE__BODY_CHUNK));
}

static void put_work(io_request_t *io_request)
{
    local_request_t *request = (local_request_t *)io_request;
    Pb__Stored *stored = wire_set_body(&request->arena, &request->reply, PB__MESSAGE__BODY_STORED);

    stored->complete =
        file_store_take_local(&request->name, request->put, request->manager->reserve);
    stored->size = stored->complete ? request->put->size : 0;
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
    /* The core has to hear of a save, and only bulk.c tells it. */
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
        .io_request = {put ? put_work : get_work, request_finish},
        .manager = manager,
        .peer = peer,
        .name = stored_name_of(folder, put ? put->file : message->get->file),
        .put = put,
        .reply = reply_for(manager, message->request),
    };
    arena_adopt(&request->arena, arena);
    file_thread_post(manager, &request->name, &request->io_request);
    return true;
}
