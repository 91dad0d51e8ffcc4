/* Messages to and from a job's mailbox. One that is too long for a note goes as pieces, which are
 * the notes marked `more`. Pieces of several senders may alternate, and a sender may die half-way,
 * so each names its message. A message is given when its last piece comes. */
#include "client/lib/connection/channel.h"
#include "common/base/clock.h"
#include "common/base/limits.h"

#include <endian.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NOTES_AT_ONCE 256U

/* Starts a piece's data; little-endian. */
typedef struct {
    uint64_t message;
    uint32_t index, count;
} piece_t;

#define PIECE_SIZE (MAIL_SIZE_LIMIT - sizeof(piece_t))

typedef struct {
    const jm_message_t *next, *end;
    piece_t piece; /* the next one of that message */
} outgoing_t;

typedef struct {
    uint64_t message;
    uint32_t pieces;
    bytes_t data;
} partial_t;

struct jm_mailbox {
    jm_t *jm;
    jm_job_t job;
    channel_t *channel;
    call_t call;
    const Pb__Mail *mail;
    size_t next;                        /* in the mail */
    uint32_t most;                      /* grows, so that to read one message fetches no more */
    uint32_t seen, given, acknowledged; /* note numbers */
    VECTOR(partial_t) partials;
    uint64_t sought;       /* a message whose first pieces an earlier reader passed, */
    uint32_t sought_until; /* and its last note */
    bool has_message;
    jm_message_t message;
    bytes_t joined;
};

/* The manager drops a repeat by its sender's sequence, so each thread of a process is a sender. */
static void send_number(Pb__Send *send)
{
    static _Thread_local struct {
        pid_t process;
        uint64_t id, sequence;
    } sender;

    if (sender.process != getpid()) {
        sender.process = getpid();
        randombytes_buf(&sender.id, sizeof sender.id);
    }
    send->sender = sender.id;
    send->sequence = ++sender.sequence;
}

static ProtobufCBinaryData piece_cut(outgoing_t *out, arena_t *arena)
{
    jm_bytes_t whole = out->next->data;
    size_t start = out->piece.index * PIECE_SIZE, size = MIN(whole.size - start, PIECE_SIZE);
    uint8_t *bytes = arena_alloc(arena, sizeof(piece_t) + size);

    if (start == 0) {
        randombytes_buf(&out->piece.message, sizeof out->piece.message);
        out->piece.count = (uint32_t)howmany(whole.size, PIECE_SIZE);
    }

    piece_t header = {out->piece.message, htole32(out->piece.index), htole32(out->piece.count)};

    memcpy(mempcpy(bytes, &header, sizeof header), (const uint8_t *)whole.data + start, size);
    out->piece.index = (out->piece.index + 1) % out->piece.count;
    return (ProtobufCBinaryData){sizeof header + size, bytes};
}

static Pb__Note *note_cut(outgoing_t *out, arena_t *arena)
{
    const jm_message_t *message = out->next;
    Pb__Note *note = WIRE_NEW(arena, note);

    note->to_task = message->to_task;
    note->tag = message->tag;
    note->more = message->data.size > MAIL_SIZE_LIMIT;
    note->data = note->more
                     ? piece_cut(out, arena)
                     : (ProtobufCBinaryData){message->data.size, (uint8_t *)message->data.data};
    out->next += out->piece.index == 0;
    return note;
}

static bool send_some(jm_t *jm, jm_job_t job, const char *group, outgoing_t *out)
{
    call_t call = {0};
    Pb__Send *send = CALL_BEGIN(&call, SEND);

    if (group)
        send->group = (char *)group;
    else
        send->job = job;
    send_number(send);
    send->notes = arena_alloc(&call.arena, NOTES_AT_ONCE * sizeof *send->notes);
    for (size_t size = 0;
         out->next < out->end && send->n_notes < NOTES_AT_ONCE && size < PAGE_BYTES;) {
        send->notes[send->n_notes] = note_cut(out, &call.arena);
        size += send->notes[send->n_notes++]->data.len;
    }
    return call_finish(jm, &call);
}

jm_status_t jm_send(jm_t *jm, jm_job_t job, const char *group, const jm_message_t *messages,
                    size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (messages[i].data.size > JM_MESSAGE_LIMIT)
            return error_status(error_set(FAULT_INPUT, "a message can have at most %lu MiB",
                                          JM_MESSAGE_LIMIT / MIB));
    if (count == 0)
        return JM_OK;
    for (outgoing_t out = {.next = messages, .end = messages + count}; out.next < out.end;)
        if (!send_some(jm, job, group, &out))
            return error_status(false);
    return JM_OK;
}

jm_status_t jm_mailbox_open(jm_t *jm, jm_job_t job, jm_mailbox_t **mailbox)
{
    jm_mailbox_t opened = {.jm = jm, .job = job, .channel = channel_take(jm), .most = 1};

    *mailbox = opened.channel ? mem_copy(&opened, sizeof opened) : NULL;
    return error_status(*mailbox);
}

static Pb__Receive *receive_begin(jm_mailbox_t *self, uint32_t after)
{
    Pb__Receive *receive = CALL_BEGIN(&self->call, RECEIVE);

    self->mail = NULL;
    self->next = 0;
    receive->job = self->job;
    receive->acknowledged = after;
    return receive;
}

/* The mark moves only over messages that were given. */
static bool mail_fetch(jm_mailbox_t *self, int64_t deadline)
{
    if (channel_pending(self->channel) == 0) {
        Pb__Receive *receive = receive_begin(self, self->seen);

        receive->from_start = self->seen != self->given || self->seen < self->sought_until;
        receive->most = self->most;
        receive->wait = deadline_wait(deadline);
        channel_send(self->channel, &self->call);
    }
    self->mail = channel_next(self->channel, PB__MESSAGE__BODY_MAIL, deadline);
    if (self->mail && !self->call.request.receive->from_start)
        self->acknowledged = self->given;
    if (self->mail && self->mail->n_notes == self->most)
        self->most = MIN(4 * self->most, NOTES_AT_ONCE);
    return self->mail;
}

/* Null with no error once the job has ended and none is left. */
static bool note_next(jm_mailbox_t *self, int64_t deadline, const Pb__Note **note)
{
    *note = NULL;
    while (!self->mail || self->next == self->mail->n_notes) {
        if (!mail_fetch(self, deadline))
            return false;
        if (self->mail->n_notes == 0 && self->mail->ended)
            return true;
        if (self->mail->n_notes == 0 && clock_steady() >= deadline)
            return error_set(FAULT_TIMEOUT, "no message came in time");
    }
    *note = self->mail->notes[self->next++];
    self->seen = (*note)->number;
    return true;
}

static void message_hold(jm_mailbox_t *self, const Pb__Note *note, jm_bytes_t data)
{
    self->has_message = true;
    self->message = (jm_message_t){.to_task = note->to_task,
                                   .tag = note->tag,
                                   .data = data,
                                   .from_job = note->from_job,
                                   .from_task = note->from_task};
}

static partial_t *partial_find(jm_mailbox_t *self, const piece_t *piece)
{
    for (size_t i = 0; i < self->partials.count; i++)
        if (self->partials.at[i].message == piece->message)
            return &self->partials.at[i];
    if (piece->index > 0)
        return NULL;
    VECTOR_PUSH(self->partials, (partial_t){.message = piece->message});
    return &self->partials.at[self->partials.count - 1];
}

static bool pieces_seek(jm_mailbox_t *self, const Pb__Note *last, uint64_t message)
{
    if (self->sought_until == last->number) {
        self->given = last->number;
        return error_set(FAULT_FAILED, "the start of a long message was received elsewhere");
    }
    self->sought = message;
    self->sought_until = last->number;
    self->seen = 0;
    self->mail = NULL;
    return true;
}

static bool piece_take(jm_mailbox_t *self, const Pb__Note *note)
{
    piece_t piece;

    memcpy(&piece, note->data.data, sizeof piece);
    piece = (piece_t){piece.message, le32toh(piece.index), le32toh(piece.count)};
    if (note->number < self->sought_until && piece.message != self->sought)
        return true;

    partial_t *partial = partial_find(self, &piece);
    bool is_last = piece.index + 1 == piece.count;

    if (!partial || partial->pieces != piece.index)
        return !is_last || pieces_seek(self, note, piece.message);
    bytes_append(&partial->data, note->data.data + sizeof piece, note->data.len - sizeof piece);
    partial->pieces++;
    if (is_last) {
        free(self->joined.at);
        self->joined = partial->data;
        *partial = self->partials.at[--self->partials.count];
        message_hold(self, note, (jm_bytes_t){self->joined.at, self->joined.count});
    }
    return true;
}

jm_status_t jm_probe(jm_mailbox_t *mailbox, double timeout, const jm_message_t **message)
{
    int64_t deadline = deadline_after(timeout);

    *message = NULL;
    while (!mailbox->has_message) {
        const Pb__Note *note;

        if (!note_next(mailbox, deadline, &note))
            return error_status(false);
        if (!note)
            return JM_OK;
        if (note->more && note->data.len >= sizeof(piece_t)) {
            if (!piece_take(mailbox, note))
                return error_status(false);
        } else if (note->number >= mailbox->sought_until) {
            message_hold(mailbox, note, (jm_bytes_t){note->data.data, note->data.len});
        }
    }
    *message = &mailbox->message;
    return JM_OK;
}

jm_status_t jm_receive(jm_mailbox_t *mailbox, double timeout, const jm_message_t **message)
{
    jm_status_t status = jm_probe(mailbox, timeout, message);

    if (*message) {
        mailbox->has_message = false;
        mailbox->given = mailbox->seen;
    }
    return status;
}

jm_status_t jm_mailbox_close(jm_mailbox_t *mailbox)
{
    bool told = true;

    if (!mailbox)
        return JM_OK;
    channel_give_back(&mailbox->channel);
    if (mailbox->given != mailbox->acknowledged) {
        receive_begin(mailbox, mailbox->given);
        told = CALL_RUN(mailbox->jm, &mailbox->call, MAIL);
    }
    call_clear(&mailbox->call);
    for (size_t i = 0; i < mailbox->partials.count; i++)
        free(mailbox->partials.at[i].data.at);
    free(mailbox->partials.at);
    free(mailbox->joined.at);
    free(mailbox);
    return error_status(told);
}
