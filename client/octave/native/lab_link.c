/* A long message goes as pieces that are messages of their own. Each leaves the mailbox as soon as
 * it is read, so all labs can send more at once than the mailbox holds. */
#include "client/octave/native/lab_link.h"

#include "client/octave/native/task_link.h"
#include "client/octave/native/value.h"
#include "common/base/limits.h"

#include <stdlib.h>

/* A tag is TAG_LAB, these flags, the order and the kind. */
#define TAG_HAS_MORE (UINT64_C(1) << 60)
#define TAG_CONTINUES (UINT64_C(1) << 59)
#define KIND_BITS 33
#define ORDER_BITS 26

static uint64_t bits_low(uint64_t bits, unsigned count)
{
    return bits & ((UINT64_C(1) << count) - 1);
}

static jm_message_t piece_cut(const lab_outgoing_t *message, lab_label_t label, size_t start)
{
    size_t size = MIN(message->data.size - start, MAIL_SIZE_LIMIT);

    return (jm_message_t){.to_task = message->to_task,
                          .tag = TAG_LAB | (start + size < message->data.size ? TAG_HAS_MORE : 0) |
                                 (start ? TAG_CONTINUES : 0) | (uint64_t)label.order << KIND_BITS |
                                 label.kind,
                          .data = {size ? (const char *)message->data.data + start : NULL, size}};
}

jm_status_t lab_link_send(lab_writer_t writer, lab_label_t label, const lab_outgoing_t *messages,
                          size_t count)
{
    VECTOR(jm_message_t) pieces = {0};
    size_t longest = 1;

    /* The receivers take turns, so that they all read at once. */
    for (size_t start = 0; start < longest; start += MAIL_SIZE_LIMIT)
        for (size_t i = 0; i < count; i++) {
            longest = MAX(longest, messages[i].data.size);
            if (start == 0 || start < messages[i].data.size)
                VECTOR_PUSH(pieces, piece_cut(&messages[i], label, start));
        }

    jm_status_t status = writer.outbox
                             ? jm_outbox_send(writer.outbox, pieces.at, pieces.count)
                             : jm_send(writer.jm, writer.job, NULL, pieces.at, pieces.count);

    free(pieces.at);
    return status;
}

void lab_link_send_values(lab_writer_t writer, lab_label_t label, const mxArray *values,
                          const uint32_t *tasks, size_t count)
{
    bytes_t bytes RELEASED_BY(bytes_release) = {0};
    size_t distinct = mxGetNumberOfElements(values);
    size_t *starts = mxCalloc(distinct + 1, sizeof *starts);
    lab_outgoing_t *messages = mxCalloc(count + 1, sizeof *messages);

    for (size_t i = 0; i < distinct; i++) {
        value_write(&bytes, mxGetCell(values, (mwIndex)i), NULL);
        starts[i + 1] = bytes.count;
    }
    for (size_t i = 0; i < count; i++) {
        const size_t *start = &starts[MIN(i, distinct - 1)];

        messages[i] = (lab_outgoing_t){tasks[i], {bytes.at + start[0], start[1] - start[0]}};
    }
    check(lab_link_send(writer, label, messages, count));
}

static lab_message_t *message_new(const jm_message_t *last, lab_label_t label, bytes_t data)
{
    lab_message_t message = {
        .label = label, .from_task = last->from_task, .tag = last->tag, .data = data};

    return mem_copy(&message, sizeof message);
}

static uint64_t foreign_kind(uint64_t tag)
{
    return tag == TAG_QUEUE ? LAB_QUEUED : tag == TAG_CLAIM ? LAB_CLAIM : LAB_FOREIGN;
}

/* The message that this piece completes, if any. */
static lab_message_t *piece_take(lab_reader_t *self, const jm_message_t *piece)
{
    bytes_t data = {0};

    if ((piece->tag & TAG_LAB) != TAG_LAB || (piece->from_job && piece->from_job != self->job)) {
        bytes_append(&data, piece->data.data, piece->data.size);
        return message_new(piece, (lab_label_t){.kind = foreign_kind(piece->tag)}, data);
    }
    while (self->partials.count <= piece->from_task)
        VECTOR_PUSH(self->partials, data);

    bytes_t *partial = &self->partials.at[piece->from_task];

    /* A message of one piece may come from another thread, between those of a long one. */
    if (piece->tag & (TAG_HAS_MORE | TAG_CONTINUES)) {
        partial->count = piece->tag & TAG_CONTINUES ? partial->count : 0;
        bytes_append(partial, piece->data.data, piece->data.size);
        if (piece->tag & TAG_HAS_MORE)
            return NULL;
        data = *partial;
        *partial = (bytes_t){0};
    } else {
        bytes_append(&data, piece->data.data, piece->data.size);
    }
    return message_new(piece,
                       (lab_label_t){bits_low(piece->tag, KIND_BITS),
                                     (uint32_t)bits_low(piece->tag >> KIND_BITS, ORDER_BITS)},
                       data);
}

jm_status_t lab_reader_next(lab_reader_t *self, double timeout, lab_message_t **message)
{
    const jm_message_t *piece;
    jm_status_t status;

    *message = NULL;
    do
        status = jm_receive(self->mailbox, timeout, &piece);
    while (piece && !(*message = piece_take(self, piece)));
    return status;
}

void lab_reader_close(lab_reader_t *self)
{
    jm_mailbox_close(self->mailbox);
    for (size_t i = 0; i < self->partials.count; i++)
        free(self->partials.at[i].at);
    free(self->partials.at);
    *self = (lab_reader_t){0};
}

void lab_message_release(lab_message_t **message)
{
    if (*message)
        free((*message)->data.at);
    free(*message);
    *message = NULL;
}
