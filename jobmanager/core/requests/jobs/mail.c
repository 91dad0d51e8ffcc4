/* Send and Receive: messages to and from the tasks of a job or a group. */
#include "jobmanager/core/requests/jobs/mail.h"
#include "jobmanager/core/requests/access.h"
#include "jobmanager/core/requests/jobs/waiters.h"
#include "jobmanager/core/requests/request.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/tasks/mailbox.h"

#define NOTE_INDEX_BITS 20 /* for more notes than a mailbox holds */

static bool send_check(core_t *core, const request_t *request, job_t *job)
{
    const Pb__Send *send = request->message->send;
    reply_to_t to = reply_to(request);
    uint64_t bytes = job->extras->note_bytes;

    if (mark_has_reached(job, send->sender, send->sequence))
        return true;
    if (send->in_order && send->sequence > 1 &&
        !mark_has_reached(job, send->sender, send->sequence - 1)) {
        outbox_refuse(core, to, PB__REFUSAL__CAUSE__BUSY, "an earlier message has yet to come");
        return false;
    }
    for (size_t i = 0; i < send->n_notes; i++) {
        const Pb__Note *note = send->notes[i];

        bytes += note->data.len;
        if (note->data.len > MAIL_SIZE_LIMIT) {
            outbox_refuse(core, to, PB__REFUSAL__CAUSE__INVALID, "a message is over %lu bytes",
                          MAIL_SIZE_LIMIT);
            return false;
        }
        if (note->to_task > job->row.total && !note_is_for_client(note->to_task) &&
            !job->row.open) {
            outbox_refuse(core, to, PB__REFUSAL__CAUSE__NOT_FOUND, "job %lu has no task %u",
                          job->row.id, note->to_task);
            return false;
        }
    }
    if (job->extras->notes.count + send->n_notes <= MAILBOX_NOTES_LIMIT &&
        bytes <= MAILBOX_BYTES_LIMIT && job->row.last_note < UINT32_MAX - MAILBOX_NOTES_LIMIT)
        return true;

    /* Tasks that run together empty their mailbox as they read it. */
    outbox_refuse(core, to,
                  job_runs_together(job) && job->leased ? PB__REFUSAL__CAUSE__BUSY
                                                        : PB__REFUSAL__CAUSE__INVALID,
                  "the mailbox of job %lu is full: it holds at most %u messages and %lu MiB",
                  job->row.id, MAILBOX_NOTES_LIMIT, MAILBOX_BYTES_LIMIT / MIB);
    return false;
}

static void send_deliver(core_t *core, const request_t *request, job_t *job)
{
    const Pb__Send *send = request->message->send;
    const Pb__Ticket *ticket = request->message->ticket;
    job_row_t row = job->row;

    if (send->n_notes == 0 || !mark_is_new(core, job, send->sender, send->sequence))
        return;
    for (size_t i = 0; i < send->n_notes; i++) {
        Pb__Note *note = arena_copy(outbox_arena(core), send->notes[i], sizeof *note);

        note->number = ++row.last_note;
        note->from_job = ticket ? ticket->job : 0;
        note->from_task = ticket ? ticket->task : 0;
        note->id = send->sender + (send->sequence << NOTE_INDEX_BITS) + i;
        if (job_runs_together(job) && note->from_job == row.id &&
            !note_is_for_client(note->to_task))
            recent_message_put(core, job, RECENT_NOTE(note->number), note);
        core_record(core, (record_t){.kind = RECORD_NOTE,
                                     .note = {{row.id, note->number, note->to_task,
                                               (uint32_t)note->data.len, note->from_job == row.id},
                                              note}});
    }
    job_record(core, job, row);
}

static bool group_send(core_t *core, const request_t *request)
{
    const char *name = request->message->send->group;
    group_t *group = group_find(core, request->user->row.id, name);
    job_t *job;

    if (!group || (request->task_job && request->task_job->group != group)) {
        outbox_refuse(core, reply_to(request),
                      group ? PB__REFUSAL__CAUSE__FORBIDDEN : PB__REFUSAL__CAUSE__NOT_FOUND,
                      group ? "this task is not in group '%.200s'"
                            : "you have no group named '%.200s'",
                      name);
        return false;
    }
    TAILQ_FOREACH (job, &group->members, extras->in_group)
        if (!job->row.ended_at && !send_check(core, request, job))
            return false;
    TAILQ_FOREACH (job, &group->members, extras->in_group)
        if (!job->row.ended_at)
            send_deliver(core, request, job);
    return true;
}

static bool job_send(core_t *core, const request_t *request)
{
    job_t *job = job_for(core, request, request->message->send->job, ACCESS_FEED);

    if (!job || !send_check(core, request, job))
        return false;
    send_deliver(core, request, job);
    return true;
}

void on_send(core_t *core, const request_t *request)
{
    if (room_check(core, request) &&
        (*request->message->send->group ? group_send : job_send)(core, request))
        outbox_reply(core, reply_to(request), PB__MESSAGE__BODY_DONE);
}

void on_receive(core_t *core, const request_t *request)
{
    const Pb__Message *message = request->message;
    job_t *job = job_for(core, request, message->receive->job, ACCESS_FEED);

    if (!job)
        return;
    if (message->receive->manager_run && message->receive->manager_run != core->run) {
        Pb__Mail *mail = outbox_reply(core, reply_to(request), PB__MESSAGE__BODY_MAIL);

        mail->manager_run = core->run;
        return;
    }
    mail_acknowledge(core, job, message);
    if (!mail_answer(core, reply_to(request), job, message, false) &&
        !waiter_add(core, request, job, message->receive->wait))
        mail_answer(core, reply_to(request), job, message, true);
}
