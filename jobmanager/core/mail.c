/* Send and Receive. Each job has a mailbox of numbered notes; the core keeps only their headers. */
#include "jobmanager/core/answers.h"

#include <string.h>

#define NOTES_PER_PAGE 1024U

static void mark_record(core_t *core, job_t *job, bool reader, uint64_t who, uint64_t reached)
{
    extra_record(core, job,
                 (record_t){.kind = RECORD_MARK, .mark = {job->row.id, reader, who, reached}});
}

bool mark_has_reached(job_t *job, uint64_t sender, uint64_t sequence)
{
    const mark_t *mark = mark_find(job, false, sender);

    return mark && sequence <= mark->row.reached;
}

/* Moves the sender's mark on, if this is news. */
bool mark_is_new(core_t *core, job_t *job, uint64_t sender, uint64_t sequence)
{
    if (mark_has_reached(job, sender, sequence))
        return false;
    mark_record(core, job, false, sender, sequence);
    return true;
}

static bool send_check(core_t *core, const request_t *request, job_t *job)
{
    const Pb__Send *send = request->message->send;
    reply_to_t to = reply_to(request);
    uint64_t bytes = job->extras->note_bytes;

    if (mark_has_reached(job, send->sender, send->sequence))
        return true;
    for (size_t i = 0; i < send->n_notes; i++) {
        const Pb__Note *note = send->notes[i];

        bytes += note->data.len;
        if (note->data.len > MAIL_SIZE_LIMIT) {
            outbox_refuse(core, to, PB__REFUSAL__CAUSE__INVALID, "a message is over %lu bytes",
                          MAIL_SIZE_LIMIT);
            return false;
        }
        if (note->to_task > job->row.total && !job->row.open) {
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

static void note_remove(core_t *core, job_t *job, note_row_t row)
{
    extra_record(core, job, (record_t){.kind = RECORD_NOTE_GONE, .note.row = row});
}

void mail_restart(core_t *core, job_t *job)
{
    for (size_t i = job->extras->notes.count; i-- > 0;)
        if (job->extras->notes.at[i].own)
            note_remove(core, job, job->extras->notes.at[i]);
}

/* A task that reads another job's mailbox reads what is to all, under a mark of its own. */
static uint32_t reader_task(const job_t *job, const Pb__Ticket *ticket)
{
    return ticket && ticket->job == job->row.id ? ticket->task : 0;
}

static uint64_t reader_name(const Pb__Ticket *ticket)
{
    return ticket ? ticket->job * 0x9e3779b97f4a7c15U ^
                        ((uint64_t)ticket->task << 32 | ticket->attempt)
                  : 0;
}

static uint32_t reader_mark(job_t *job, const Pb__Message *message)
{
    const mark_t *mark = mark_find(job, true, reader_name(message->ticket));

    if (message->receive->from_start)
        return message->receive->acknowledged;
    return mark ? (uint32_t)mark->row.reached : 0;
}

static void reader_advance(core_t *core, job_t *job, const Pb__Message *message)
{
    uint32_t from = reader_mark(job, message);
    uint32_t to = MIN(message->receive->acknowledged, job->row.last_note);
    uint32_t task = reader_task(job, message->ticket);

    if (to <= from)
        return;
    mark_record(core, job, true, reader_name(message->ticket), to);
    for (size_t i = note_index_after(job, to);
         task && job_runs_together(job) && i-- > 0 && job->extras->notes.at[i].number > from;)
        if (job->extras->notes.at[i].to_task == task && job->extras->notes.at[i].own)
            note_remove(core, job, job->extras->notes.at[i]);
}

bool mail_answer(core_t *core, reply_to_t to, job_t *job, const Pb__Message *message,
                 bool even_if_empty)
{
    uint32_t task = reader_task(job, message->ticket);
    uint32_t most = MIN(message->receive->most, NOTES_PER_PAGE);
    uint32_t numbers[NOTES_PER_PAGE];
    size_t count = 0, bytes = 0;

    for (size_t i = note_index_after(job, reader_mark(job, message));
         i < job->extras->notes.count && count < most && bytes < PAGE_BYTES; i++) {
        if (job->extras->notes.at[i].to_task == 0 || job->extras->notes.at[i].to_task == task) {
            numbers[count++] = job->extras->notes.at[i].number;
            bytes += job->extras->notes.at[i].size;
        }
    }
    if (count == 0 && most > 0 && !even_if_empty && !job->row.ended_at)
        return false;

    outgoing_t *outgoing = outbox_outgoing(core, to, PB__MESSAGE__BODY_MAIL);
    Pb__Mail *mail = outgoing->message->mail;

    mail->ended = job->row.ended_at != 0;
    mail->n_notes = count;
    mail->notes = arena_alloc(outbox_arena(core), count * sizeof(Pb__Note *));
    for (size_t i = 0; i < count; i++) {
        mail->notes[i] = WIRE_NEW(outbox_arena(core), note);
        mail->notes[i]->number = numbers[i];
    }
    outbox_fill(core, outgoing, job, count ? FILL_NOTES : FILL_NOTHING);
    return true;
}

void on_receive(core_t *core, const request_t *request)
{
    const Pb__Message *message = request->message;
    job_t *job = job_for(core, request, message->receive->job, ACCESS_FEED);

    if (!job)
        return;
    reader_advance(core, job, message);
    if (!mail_answer(core, reply_to(request), job, message, false) &&
        !waiter_add(core, request, job, message->receive->wait))
        mail_answer(core, reply_to(request), job, message, true);
}
