#include "common/base/wire.h"

#include "common/base/limits.h"
#include "common/files/digest.h"

#include <stdlib.h>

/* Two bytes on the wire can ask for a whole structure, so decoding has a budget. */
#define DECODE_GROWTH 64
#define DECODE_SLACK (256 * KIB)
#define DECODE_LIMIT (16 * MESSAGE_LIMIT)

typedef struct {
    arena_t *arena;
    size_t left;
} budget_t;

void *wire_new(arena_t *arena, const ProtobufCMessageDescriptor *type)
{
    void *message = arena_alloc(arena, type->sizeof_message);

    protobuf_c_message_init(type, message);
    return message;
}

void *wire_set_body(arena_t *arena, Pb__Message *message, Pb__Message__BodyCase kind)
{
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field(&pb__message__descriptor, kind);
    void *body = wire_new(arena, field->descriptor);

    message->body_case = kind;
    message->done = body; /* all bodies share one pointer */
    return body;
}

static void *budget_alloc(void *context, size_t size)
{
    budget_t *budget = context;

    if (size > budget->left)
        return NULL;
    budget->left -= size;
    return arena_alloc(budget->arena, size);
}

static void budget_free(void *context, void *block)
{
    (void)context;
    (void)block;
}

void *wire_decode_as(arena_t *arena, const ProtobufCMessageDescriptor *type, const void *bytes,
                     size_t size)
{
    budget_t budget = {arena, MIN(size * DECODE_GROWTH + DECODE_SLACK, DECODE_LIMIT)};
    ProtobufCAllocator allocator = {budget_alloc, budget_free, &budget};

    return protobuf_c_message_unpack(type, &allocator, size, size ? bytes : (const void *)"");
}

Pb__Message *wire_decode(arena_t *arena, const void *bytes, size_t size)
{
    return wire_decode_as(arena, &pb__message__descriptor, bytes, size);
}

void wire_encode(const void *message, bytes_t *out)
{
    VECTOR_RESERVE(*out, protobuf_c_message_get_packed_size(message));
    out->count += protobuf_c_message_pack(message, out->at + out->count);
}

void *wire_copy(arena_t *arena, const void *message)
{
    budget_t budget = {arena, SIZE_MAX};
    ProtobufCAllocator allocator = {budget_alloc, budget_free, &budget};
    const ProtobufCMessage *base = message;
    bytes_t bytes = {0};

    wire_encode(message, &bytes);
    void *copy = protobuf_c_message_unpack(base->descriptor, &allocator, bytes.count, bytes.at);

    free(bytes.at);
    return copy;
}

bool wire_items_valid(const Pb__Items *items)
{
    uint64_t total = 0;

    for (size_t i = 0; i < items->n_sizes; i++) {
        if (items->sizes[i] > ITEM_LIMIT)
            return false;
        total += items->sizes[i];
    }
    for (size_t i = 0; i < items->n_in_blob; i++) {
        uint32_t index = items->in_blob[i];

        if (index >= items->n_sizes || items->sizes[index] != DIGEST_SIZE ||
            (i > 0 && index <= items->in_blob[i - 1]))
            return false;
    }
    return total == items->data.len;
}
