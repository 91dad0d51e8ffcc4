/* Messages to and from a job's mailbox. A long one is given when its last piece comes. */
#include "client/lib/connection/channel.h"
#include "client/lib/results/notes.h"
#include "common/base/clock.h"
#include "common/task/early_mail.h"

#include <endian.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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
    bool has_message, is_early, is_of_queues;
    early_mail_t early;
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

static bool send_some(jm_t *jm, jm_job_t job, const char *group, notes_cutter_t *cutter)
{
    call_t call = {0};
    Pb__Send *send = CALL_BEGIN(&call, SEND);

    if (group)
        send->group = (char *)group;
    else
        send->job = job;
    send_number(send);
    notes_cut(cutter, send, &call.arena);
    return call_finish(jm, &call);
}

jm_status_t jm_send(jm_t *jm, jm_job_t job, const char *group, const jm_message_t *messages,
                    size_t count)
{
    notes_cutter_t cutter;
    bool going = notes_begin(&cutter, messages, count);

    while (going && notes_remain(&cutter))
        going = send_some(jm, job, group, &cutter);
    return error_status(going);
}

jm_status_t jm_mailbox_open(jm_t *jm, jm_job_t job, jm_mailbox_t **mailbox)
{
    jm_mailbox_t opened = {.jm = jm, .job = job, .channel = channel_take(jm), .most = 1};

    *mailbox = opened.channel ? mem_copy(&opened, sizeof opened) : NULL;
    return error_status(*mailbox);
}

jm_status_t jm_mailbox_open_early(jm_t *jm, jm_job_t job, jm_mailbox_t **mailbox)
{
    jm_status_t status = jm_mailbox_open(jm, job, mailbox);

    if (*mailbox)
        (*mailbox)->is_early = true;
    return status;
}

jm_status_t jm_mailbox_open_queues(jm_t *jm, jm_job_t job, jm_mailbox_t **mailbox)
{
    jm_status_t status = jm_mailbox_open(jm, job, mailbox);

    if (*mailbox)
        (*mailbox)->is_of_queues = true;
    return status;
}

static Pb__Receive *receive_begin(jm_mailbox_t *self, uint32_t after)
{
    Pb__Receive *receive = CALL_BEGIN(&self->call, RECEIVE);

    self->mail = NULL;
    self->next = 0;
    receive->job = self->job;
    receive->acknowledged = after;
    receive->queues = self->is_of_queues;
    if (self->is_early)
        early_mail_ask(&self->early, receive);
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
    if (self->mail && self->is_early && !early_mail_follow(&self->early, self->mail)) {
        self->seen = MIN(self->seen, self->early.stored);
        self->given = MIN(self->given, self->seen);
        self->mail = NULL;
        return true;
    }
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
        if (!self->mail || self->mail->n_notes > 0)
            continue;
        if (self->mail->ended)
            return true;
        if (clock_steady() >= deadline)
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
        if (mailbox->is_early && !early_mail_take(&mailbox->early, mailbox->mail, note))
            continue;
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
    early_mail_free(&mailbox->early);
    free(mailbox);
    return error_status(told);
}
