#include "tests/sim/cluster/trace.h"

#include "tests/sim/cluster/agenda.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool tracing;
static char replay[512];

static void on_crash(int signal)
{
    if (write(STDERR_FILENO, replay, strlen(replay)) >= 0)
        raise(signal);
}

void trace_set_replay(const char *format, ...)
{
    struct sigaction action = {.sa_handler = on_crash, .sa_flags = SA_RESETHAND | SA_NODEFER};
    va_list values;

    if (!*replay) {
        sigaction(SIGSEGV, &action, NULL);
        sigaction(SIGABRT, &action, NULL);
        sigaction(SIGFPE, &action, NULL);
        setvbuf(stdout, NULL, _IOLBF, 0);
    }
    va_start(values, format);
    vsnprintf(replay, sizeof replay, format, values);
    va_end(values);
}

static double seconds_now(void)
{
    return (double)agenda_now() / SECOND;
}

void trace_line(const char *format, ...)
{
    va_list values;

    printf("%11.6f ", seconds_now());
    va_start(values, format);
    vprintf(format, values);
    va_end(values);
    putchar('\n');
}

void trace_failure(const char *format, ...)
{
    va_list values;

    fflush(stdout);
    fprintf(stderr, "FAILED at %.6f s: ", seconds_now());
    va_start(values, format);
    vfprintf(stderr, format, values);
    va_end(values);
    fprintf(stderr, "\n%s", replay);
    if (!*replay)
        abort(); /* so that a fuzzer keeps the input */
    _exit(EXIT_FAILURE);
}

static size_t value_size(ProtobufCType type)
{
    switch (type) {
    case PROTOBUF_C_TYPE_BYTES:
        return sizeof(ProtobufCBinaryData);
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_MESSAGE:
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_SINT64:
    case PROTOBUF_C_TYPE_FIXED64:
    case PROTOBUF_C_TYPE_DOUBLE:
        return sizeof(uint64_t);
    default:
        return sizeof(uint32_t);
    }
}

static bool value_is_default(ProtobufCType type, const void *value)
{
    if (type == PROTOBUF_C_TYPE_STRING)
        return !**(char *const *)value;
    return value_size(type) == sizeof(uint32_t) ? !*(const uint32_t *)value
                                                : !*(const uint64_t *)value;
}

/* NOLINTBEGIN(misc-no-recursion): no message contains itself */
static void message_print(const ProtobufCMessage *message);

static void value_print(const ProtobufCFieldDescriptor *field, const void *value)
{
    const ProtobufCEnumValue *named =
        field->type == PROTOBUF_C_TYPE_ENUM
            ? protobuf_c_enum_descriptor_get_value(field->descriptor, *(const int *)value)
            : NULL;

    if (named)
        fputs(named->name, stdout);
    else if (field->type == PROTOBUF_C_TYPE_MESSAGE)
        message_print(*(void *const *)value);
    else if (field->type == PROTOBUF_C_TYPE_STRING)
        printf("'%s'", *(char *const *)value);
    else if (field->type == PROTOBUF_C_TYPE_BYTES)
        printf("(%zu bytes)", ((const ProtobufCBinaryData *)value)->len);
    else if (field->type == PROTOBUF_C_TYPE_FLOAT)
        printf("%g", *(const float *)value);
    else if (field->type == PROTOBUF_C_TYPE_DOUBLE)
        printf("%g", *(const double *)value);
    else if (value_size(field->type) == sizeof(uint32_t))
        printf("%u", *(const uint32_t *)value);
    else
        printf("%lu", *(const uint64_t *)value);
}

static void message_print(const ProtobufCMessage *message)
{
    const char *gap = "";

    putchar('{');
    for (unsigned f = 0; f < message->descriptor->n_fields; f++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[f];
        const void *quantifier = (const char *)message + field->quantifier_offset;
        const char *values = (const char *)message + field->offset;
        size_t count;

        if (field->label == PROTOBUF_C_LABEL_REPEATED) {
            count = *(const size_t *)quantifier;
            values = *(char *const *)values;
        } else if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) {
            count = *(const uint32_t *)quantifier == field->id;
        } else {
            count = !value_is_default(field->type, values);
        }
        if (strcmp(field->name, "version") == 0 || strcmp(field->name, "database") == 0)
            continue;
        for (size_t i = 0; i < count; i++) {
            printf(i ? "," : "%s%s=", gap, field->name);
            value_print(field, values + i * value_size(field->type));
            gap = " ";
        }
    }
    putchar('}');
}
/* NOLINTEND(misc-no-recursion) */

void trace_message(const char *from, const char *to, const void *message)
{
    if (!tracing)
        return;
    printf("%11.6f %s -> %s ", seconds_now(), from, to);
    message_print(message);
    putchar('\n');
}
