/* Completes the core's outgoing messages with what only the database holds, and encodes them. The
 * core's own message is left as it was, so that a batch can be tried again. */
#include "jobmanager/store/tables.h"

#include <stdlib.h>

void *blob_decode(blob_t blob, arena_t *arena, const ProtobufCMessageDescriptor *type)
{
    return wire_decode_as(arena, type, blob.data, blob.len);
}

void outgoing_is_damaged(store_t *store, outgoing_t *outgoing, fill_t part, uint32_t task)
{
    store->suspicious = true;
    if (outgoing->damaged)
        return;
    outgoing->damaged = part;
    outgoing->damaged_task = task;
}

Pb__JobSpec *spec_read(store_t *store, outgoing_t *outgoing, arena_t *arena)
{
    sqlite3_stmt *row =
        rows_select(store, &SPECS_TABLE, "WHERE id = ?", VALUES(NUMBER(outgoing->job)));
    stored_submission_t stored;
    Pb__JobSpec *spec = row_next(store, &SPECS_TABLE, row, &stored)
                            ? blob_decode(stored.spec, arena, &pb__job_spec__descriptor)
                            : NULL;

    sqlite3_reset(row);
    if (!spec)
        outgoing_is_damaged(store, outgoing, FILL_SPEC, outgoing->first);
    return spec;
}

typedef struct {
    VECTOR(uint32_t) sizes, in_blob;
    bytes_t data;
} items_t;

static void items_take(items_t *items, const Pb__Items *chunk, size_t skip, size_t most)
{
    size_t count = MIN(chunk->n_sizes - skip, most);
    size_t start = 0, size = 0;

    for (size_t i = 0; i < chunk->n_in_blob; i++)
        if (chunk->in_blob[i] >= skip && chunk->in_blob[i] < skip + count)
            VECTOR_PUSH(items->in_blob, (uint32_t)(items->sizes.count + chunk->in_blob[i] - skip));
    for (size_t i = 0; i < skip; i++)
        start += chunk->sizes[i];
    for (size_t i = skip; i < skip + count; i++) {
        VECTOR_PUSH(items->sizes, chunk->sizes[i]);
        size += chunk->sizes[i];
    }
    if (size)
        bytes_append(&items->data, chunk->data.data + start, size);
}

/* The core sizes an Assign to fit a page, so only a client's request is ever cut short. */
Pb__Items *items_read(store_t *store, outgoing_t *outgoing, arena_t *arena)
{
    sqlite3_stmt *row = rows_select(store, &ITEMS_TABLE, "WHERE id BETWEEN ? AND ?",
                                    VALUES(NUMBER(task_key(outgoing->job, outgoing->first)),
                                           NUMBER(task_key(outgoing->job, UINT32_MAX))));
    Pb__Items *out = WIRE_NEW(arena, items);
    items_t items = {0};

    while (items.sizes.count < outgoing->count && items.data.count <= PAGE_BYTES) {
        uint32_t next = outgoing->first + (uint32_t)items.sizes.count;
        stored_message_t stored;
        const Pb__Items *chunk = row_next(store, &ITEMS_TABLE, row, &stored)
                                     ? blob_decode(stored.message, arena, &pb__items__descriptor)
                                     : NULL;
        size_t left = chunk ? (size_t)(stored.id + 1 - task_key(outgoing->job, next)) : 0;

        if (left == 0 || left > chunk->n_sizes) {
            outgoing_is_damaged(store, outgoing, FILL_ITEMS, next);
            break;
        }
        items_take(&items, chunk, chunk->n_sizes - left, outgoing->count - items.sizes.count);
    }
    sqlite3_reset(row);
    out->n_sizes = items.sizes.count;
    out->sizes = arena_copy(arena, items.sizes.at, out->n_sizes * sizeof *out->sizes);
    out->n_in_blob = items.in_blob.count;
    out->in_blob = arena_copy(arena, items.in_blob.at, out->n_in_blob * sizeof *out->in_blob);
    out->data.len = items.data.count;
    out->data.data = arena_copy(arena, items.data.at, items.data.count);
    free(items.sizes.at);
    free(items.in_blob.at);
    free(items.data.at);
    return out;
}

static void message_fill(store_t *store, outgoing_t *outgoing, Pb__Message *message, arena_t *arena)
{
    Pb__JobSpec *spec = outgoing->fill & FILL_SPEC ? spec_read(store, outgoing, arena) : NULL;
    Pb__Items *items = outgoing->fill & FILL_ITEMS ? items_read(store, outgoing, arena) : NULL;

    message->done =
        arena_copy(arena, message->done, message->done->base.descriptor->sizeof_message);
    switch (message->body_case) {
    case PB__MESSAGE__BODY_ASSIGN:
        message->assign->spec = spec;
        message->assign->items = items;
        if (outgoing->fill & FILL_INPUTS)
            message->assign->inputs = inputs_read(store, outgoing, arena);
        break;
    case PB__MESSAGE__BODY_MAIL:
        notes_read(store, outgoing, message->mail, arena);
        break;
    case PB__MESSAGE__BODY_ITEMS:
        message->items = items;
        break;
    case PB__MESSAGE__BODY_JOB:
        message->job->spec = spec;
        if (outgoing->fill & FILL_CAUSES)
            causes_read(store, outgoing->job, message->job, arena);
        if (outgoing->fill & FILL_REUSE_NOTES)
            reuse_notes_read(store, outgoing, message->job, arena);
        break;
    default:
        results_fill(store, outgoing, message->results, arena);
    }
}

void outgoing_fill(store_t *store, outgoing_t *outgoing, arena_t *arena)
{
    Pb__Message message = *outgoing->message;

    outgoing->encoded.count = outgoing->found.count = outgoing->lacking.count = 0;
    outgoing->damaged = outgoing->damaged_task = 0;
    if (outgoing->unreadable || outgoing->is_early)
        return;
    if (outgoing->fill & FILL_UNSUCCESSFUL) {
        outcomes_walk(store, outgoing);
        return;
    }
    if (outgoing->fill) {
        message_fill(store, outgoing, &message, arena);
        sqlite3_reset(store->task_row);
    }
    if (!outgoing_met_damage(outgoing))
        wire_encode(&message, &outgoing->encoded);
}
