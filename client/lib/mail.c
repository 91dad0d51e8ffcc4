/* Messages to and from a job's mailbox. */
#include "client/lib/channel.h"
#include "common/clock.h"
#include "common/limits.h"

#include <sodium.h>
#include <stdlib.h>
#include <unistd.h>

#define NOTES_AT_ONCE 256U

_Static_assert(JM_MESSAGE_LIMIT == MAIL_SIZE_LIMIT, "the header states the manager's limit");

struct jm_mailbox {
    jm_t *jm;
    jm_job_t job;
    channel_t *channel;
    call_t call;
    const Pb__Mail *mail;
    size_t next;                  /* in the mail */
    uint32_t given, acknowledged; /* note numbers */
    jm_message_t message;
};

/* The manager drops a repeat by its sender's sequence, so each thread of each process is a sender.
 */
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

/* Takes as many of the messages as suit one request. */
static void send_fill(Pb__Send *send, arena_t *arena, const jm_message_t *messages, size_t count)
{
    count = MIN(count, NOTES_AT_ONCE);
    send->notes = arena_alloc(arena, count * sizeof *send->notes);
    for (size_t size = 0; send->n_notes < count && size < PAGE_BYTES; messages++) {
        Pb__Note note = PB__NOTE__INIT;

        note.to_task = messages->to_task;
        note.tag = messages->tag;
        note.data = (ProtobufCBinaryData){messages->data.size, (uint8_t *)messages->data.data};
        note.more = messages->more;
        size += note.data.len;
        send->notes[send->n_notes++] = arena_copy(arena, &note, sizeof note);
    }
}

jm_status_t jm_send(jm_t *jm, jm_job_t job, const char *group, const jm_message_t *messages,
                    size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (messages[i].data.size > JM_MESSAGE_LIMIT)
            return error_status(error_set(FAULT_INPUT, "a message can have at most %lu MiB",
                                          MAIL_SIZE_LIMIT / MIB));
    for (size_t sent = 0; sent < count;) {
        call_t call = {0};
        Pb__Send *send = CALL_BEGIN(&call, SEND);

        if (group)
            send->group = (char *)group;
        else
            send->job = job;
        send_number(send);
        send_fill(send, &call.arena, messages + sent, count - sent);
        sent += send->n_notes;
        if (!call_finish(jm, &call))
            return error_status(false);
    }
    return JM_OK;
}

jm_status_t jm_mailbox_open(jm_t *jm, jm_job_t job, jm_mailbox_t **mailbox)
{
    jm_mailbox_t opened = {.jm = jm, .job = job, .channel = channel_take(jm)};

    *mailbox = opened.channel ? mem_copy(&opened, sizeof opened) : NULL;
    return error_status(*mailbox);
}

static Pb__Receive *receive_begin(jm_mailbox_t *self)
{
    Pb__Receive *receive = CALL_BEGIN(&self->call, RECEIVE);

    self->mail = NULL;
    self->next = 0;
    receive->job = self->job;
    receive->acknowledged = self->given;
    return receive;
}

static bool mail_fetch(jm_mailbox_t *self, int64_t deadline)
{
    if (channel_pending(self->channel) == 0) {
        Pb__Receive *receive = receive_begin(self);

        receive->most = NOTES_AT_ONCE;
        receive->wait = deadline_wait(deadline);
        channel_send(self->channel, &self->call);
    }
    self->mail = channel_next(self->channel, PB__MESSAGE__BODY_MAIL, deadline);
    if (self->mail)
        self->acknowledged = self->given;
    return self->mail;
}

jm_status_t jm_receive(jm_mailbox_t *mailbox, double timeout, const jm_message_t **message)
{
    int64_t deadline = deadline_after(timeout);

    *message = NULL;
    while (!mailbox->mail || mailbox->next == mailbox->mail->n_notes) {
        if (!mail_fetch(mailbox, deadline))
            return error_status(false);
        if (mailbox->mail->n_notes == 0 && mailbox->mail->ended)
            return JM_OK;
        if (mailbox->mail->n_notes == 0 && clock_steady() >= deadline)
            return error_status(error_set(FAULT_TIMEOUT, "no message came in time"));
    }

    const Pb__Note *note = mailbox->mail->notes[mailbox->next++];

    mailbox->given = note->number;
    mailbox->message = (jm_message_t){.to_task = note->to_task,
                                      .tag = note->tag,
                                      .data = {note->data.data, note->data.len},
                                      .more = note->more,
                                      .from_job = note->from_job,
                                      .from_task = note->from_task};
    *message = &mailbox->message;
    return JM_OK;
}

jm_status_t jm_mailbox_close(jm_mailbox_t *mailbox)
{
    bool told = true;

    if (!mailbox)
        return JM_OK;
    channel_give_back(&mailbox->channel);
    if (mailbox->given != mailbox->acknowledged) {
        receive_begin(mailbox);
        told = CALL_RUN(mailbox->jm, &mailbox->call, MAIL);
    }
    call_clear(&mailbox->call);
    free(mailbox);
    return error_status(told);
}
