#include "tests/sim/cluster/stored.h"

#include "common/files/digest.h"

#include <string.h>

typedef struct {
    job_folder_t folder;
    uint64_t digest; /* its first bytes; 0 for a stream */
    uint32_t task, attempt, stream;
    uint64_t content;
} file_t;

static VECTOR(file_t) files, backup;

static uint64_t number_from(ProtobufCBinaryData bytes)
{
    uint64_t number = 0;

    if (bytes.len)
        memcpy(&number, bytes.data, MIN(bytes.len, sizeof number));
    return number;
}

static bool folders_equal(const job_folder_t *one, const job_folder_t *other)
{
    return one->owner == other->owner && memcmp(&one->key, &other->key, JOB_KEY_SIZE) == 0;
}

static file_t *file_find(const file_t *name)
{
    for (size_t i = 0; i < files.count; i++) {
        file_t *file = &files.at[i];

        if (file->digest == name->digest && file->task == name->task &&
            file->attempt == name->attempt && file->stream == name->stream &&
            folders_equal(&file->folder, &name->folder))
            return file;
    }
    return NULL;
}

const Pb__Message *stored_serve(const job_folder_t *folder, const Pb__Message *request,
                                arena_t *arena)
{
    bool is_put = request->body_case == PB__MESSAGE__BODY_PUT;
    const Pb__FileRef *ref = is_put ? request->put->file : request->get->file;
    file_t name = {*folder, number_from(ref->digest), ref->task, ref->attempt, ref->stream, 0};
    const file_t *file = file_find(&name);
    Pb__Message *reply = WIRE_NEW(arena, message);

    reply->version = PROTOCOL_VERSION;
    reply->request = request->request;
    if (is_put) {
        wire_set_body(arena, reply, PB__MESSAGE__BODY_STORED);
        reply->stored->complete = true;
        name.content = number_from(request->put->data);
        if (!file) /* bytes that are there already are skipped */
            VECTOR_PUSH(files, name);
    } else if (file) {
        wire_set_body(arena, reply, PB__MESSAGE__BODY_CHUNK);
        reply->chunk->data = (ProtobufCBinaryData){
            sizeof file->content, arena_copy(arena, &file->content, sizeof file->content)};
    } else {
        wire_set_body(arena, reply, PB__MESSAGE__BODY_REFUSAL);
        reply->refusal->cause = PB__REFUSAL__CAUSE__NOT_FOUND;
        reply->refusal->text = "there is no such file";
    }
    return reply;
}

void stored_remove(const job_folder_t *folder)
{
    for (size_t i = files.count; i-- > 0;)
        if (folders_equal(&files.at[i].folder, folder))
            files.at[i] = files.at[--files.count];
}

void stored_sweep(core_t *core)
{
    for (size_t i = files.count; i-- > 0;)
        if (!core_owns_folder(core, &files.at[i].folder))
            files.at[i] = files.at[--files.count];
}

bool stored_has_folder(const job_key_t *key)
{
    for (size_t i = 0; i < files.count; i++)
        if (memcmp(&files.at[i].folder.key, key, JOB_KEY_SIZE) == 0)
            return true;
    return false;
}

void stored_back_up(void)
{
    backup.count = 0;
    for (size_t i = 0; i < files.count; i++)
        VECTOR_PUSH(backup, files.at[i]);
}

void stored_restore(void)
{
    files.count = 0;
    for (size_t i = 0; i < backup.count; i++)
        VECTOR_PUSH(files, backup.at[i]);
}

void stored_clear(void)
{
    files.count = backup.count = 0;
}

Pb__FileRef *stored_put(caller_t *caller, uint64_t content, reply_handler_t *on_reply)
{
    Pb__Put *put = caller_ask(caller, PB__MESSAGE__BODY_PUT, on_reply);

    put->data =
        (ProtobufCBinaryData){sizeof content, arena_copy(&caller->arena, &content, sizeof content)};
    put->finish = true;
    return put->file = WIRE_NEW(&caller->arena, file_ref);
}

Pb__FileRef *stored_get(caller_t *caller, reply_handler_t *on_reply)
{
    Pb__Get *get = caller_ask(caller, PB__MESSAGE__BODY_GET, on_reply);

    get->length = sizeof(uint64_t);
    return get->file = WIRE_NEW(&caller->arena, file_ref);
}

void stored_name_blob(caller_t *caller, Pb__FileRef *file, uint64_t content)
{
    uint8_t digest[DIGEST_SIZE] = {0};

    memcpy(digest, &content, sizeof content);
    file->digest =
        (ProtobufCBinaryData){sizeof digest, arena_copy(&caller->arena, digest, sizeof digest)};
}

uint64_t stored_content(const Pb__Message *reply)
{
    return reply->body_case == PB__MESSAGE__BODY_CHUNK ? number_from(reply->chunk->data)
                                                       : UINT64_MAX;
}
