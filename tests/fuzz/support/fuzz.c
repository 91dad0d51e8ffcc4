#include "tests/fuzz/support/fuzz.h"

#include "common/base/limits.h"
#include "common/task/outcomes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void fuzz_fail(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: it does not hold that %s\n", file, line, condition);
    abort();
}

uint8_t input_byte(input_t *input)
{
    if (input->left == 0)
        return 0;
    input->left--;
    return *input->next++;
}

char *input_text(const uint8_t *data, size_t size)
{
    return mem_format("%.*s", (int)size, (const char *)data);
}

const char *input_file(const uint8_t *data, size_t size)
{
    static char path[32];
    static int fd;

    if (!*path) {
        fd = memfd_create("input", 0);
        snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    }
    require(ftruncate(fd, 0) == 0 && pwrite(fd, data, size, 0) == (ssize_t)size);
    return path;
}

static uint64_t input_number(input_t *input)
{
    static const uint64_t edges[] = {
        100,
        1000,
        SECOND,
        JOB_TASKS_LIMIT,
        JOB_TASKS_LIMIT + 1,
        INT32_MAX,
        1UL << 31,
        UINT32_MAX - 1,
        UINT32_MAX,
        1UL << 32,
        DURATION_LIMIT,
        INT64_MAX,
        1UL << 63,
        UINT64_MAX,
        SLOTS_LIMIT,
        GIB,
    };
    uint8_t byte = input_byte(input);

    if (byte < 128)
        return byte % 4;
    return byte < 224 ? byte - 128U : edges[byte % COUNT_OF(edges)];
}

static ProtobufCBinaryData input_bytes(input_t *input, arena_t *arena)
{
    static const size_t sizes[] = {0, 1, 2, 3, 8, JOB_KEY_SIZE, 32, 300};
    uint8_t byte = input_byte(input);
    size_t size = sizes[byte % COUNT_OF(sizes)];

    return (ProtobufCBinaryData){size, memset(arena_alloc(arena, size + 1), byte / 8, size + 1)};
}

static char *input_name(input_t *input, arena_t *arena)
{
    static char *const names[] = {"",    "a",    "b",    "w1",   "w2", "w3",     "admin", "ann",
                                  "bob", "pool", "last", "root", "7",  "paused", "%s\n"};
    uint8_t byte = input_byte(input);

    return byte == UINT8_MAX ? arena_format(arena, "%0*d", 2 * NAME_LIMIT, 0)
                             : names[byte % COUNT_OF(names)];
}

/* NOLINTBEGIN(misc-no-recursion): no message contains itself */
static void *message_make(input_t *input, arena_t *arena, const ProtobufCMessageDescriptor *type);

#define PUT(type, value) (*(type *)out = (type)(value), sizeof(type))

/* Returns the value's size. */
static size_t value_make(input_t *input, arena_t *arena, const ProtobufCFieldDescriptor *field,
                         void *out)
{
    static const float fractions[] = {0, 1, 0.5F, 7, -1, 1e-30F, 1e30F, __builtin_nanf("")};

    switch (field->type) {
    case PROTOBUF_C_TYPE_MESSAGE:
        return PUT(void *, message_make(input, arena, field->descriptor));
    case PROTOBUF_C_TYPE_STRING:
        return PUT(char *, input_name(input, arena));
    case PROTOBUF_C_TYPE_BYTES:
        *(ProtobufCBinaryData *)out = input_bytes(input, arena);
        return sizeof(ProtobufCBinaryData);
    case PROTOBUF_C_TYPE_FLOAT:
        return PUT(float, fractions[input_byte(input) % COUNT_OF(fractions)]);
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_SINT64:
    case PROTOBUF_C_TYPE_FIXED64:
    case PROTOBUF_C_TYPE_DOUBLE:
        return PUT(uint64_t, input_number(input));
    default:
        return PUT(uint32_t, input_number(input));
    }
}

static void field_make(input_t *input, arena_t *arena, const ProtobufCFieldDescriptor *field,
                       char *message)
{
    if (field->label != PROTOBUF_C_LABEL_REPEATED) {
        value_make(input, arena, field, message + field->offset);
        return;
    }

    size_t count = 1 + input_byte(input) % 4;
    char *values = arena_alloc(arena, count * sizeof(ProtobufCBinaryData));

    *(size_t *)(message + field->quantifier_offset) = count;
    *(char **)(message + field->offset) = values;
    for (size_t i = 0; i < count; i++)
        values += value_make(input, arena, field, values);
}

/* Each byte names a field to set, until one names none. */
static void *message_make(input_t *input, arena_t *arena, const ProtobufCMessageDescriptor *type)
{
    char *message = wire_new(arena, type);

    for (unsigned choice; (choice = input_byte(input) % (type->n_fields + 1));)
        field_make(input, arena, &type->fields[choice - 1], message);
    return message;
}
/* NOLINTEND(misc-no-recursion) */

/* Columns of different lengths are refused early, so some messages get theirs put right. */
static void columns_align(Pb__Report *report, input_t *input, arena_t *arena)
{
    for (size_t i = 0; i < report->n_outcomes; i++) {
        Pb__Outcomes *from = report->outcomes[i];
        outcomes_builder_t builder = {0};

        for (size_t n = 0; n < from->n_tasks; n++) {
            outcome_t outcome = {.task = from->tasks[n], .attempt = 1 + input_byte(input) % 2};

            outcome.reason = input_byte(input) % pb__reason__descriptor.n_values;
            outcome.duration = input_number(input);
            outcome.streams[n] = (stream_t){from->data.len, from->data.data};
            outcomes_add(&builder, &outcome);
        }

        Pb__Outcomes view = outcomes_view(&builder, from->job);

        report->outcomes[i] = wire_copy(arena, &view);
        outcomes_free(&builder);
    }
}

Pb__Message *input_message(input_t *input, arena_t *arena)
{
    const ProtobufCMessageDescriptor *type = &pb__message__descriptor;
    const ProtobufCFieldDescriptor *field = &type->fields[input_byte(input) % type->n_fields];
    Pb__Message *message = WIRE_NEW(arena, message);

    if (!(field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)) {
        size_t size = input_byte(input);

        size = MIN(size, input->left);
        input->left -= size;
        input->next += size;
        return wire_decode(arena, input->next - size, size);
    }
    message->version = PROTOCOL_VERSION;
    message->body_case = field->id;
    field_make(input, arena, field, (char *)message);
    if (message->body_case == PB__MESSAGE__BODY_REPORT && input_byte(input) % 4 != 3)
        columns_align(message->report, input, arena);
    return wire_copy(arena, message);
}
