/* Each job has a mailbox of numbered notes, and a mark for how far each sender and reader has come.
 * The core keeps only the notes' headers. */
#include "jobmanager/core/tasks/mailbox.h"
#include "jobmanager/core/state/apply_extras.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/tasks/early/early.h"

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

static void note_remove(core_t *core, job_t *job, note_row_t row)
{
    recent_message_forget(core, job, RECENT_NOTE(row.number));
    extra_record(core, job, (record_t){.kind = RECORD_NOTE_GONE, .note.row = row});
}

void mail_restart(core_t *core, job_t *job)
{
    for (size_t i = job->extras->notes.count; i-- > 0;)
        if (job->extras->notes.at[i].own)
            note_remove(core, job, job->extras->notes.at[i]);
}

/* A task that reads another job's mailbox reads what is to all, under a mark of its own. */
static uint32_t reader_task(const job_t *job, const Pb__Message *message)
{
    const Pb__Ticket *ticket = message->ticket;

    if (!ticket)
        return message->receive->queues ? NOTE_TO_QUEUES : NOTE_TO_CLIENT;
    return ticket->job == job->row.id ? ticket->task : 0;
}

/* Whether its one reader will not ask again. A job that starts again needs what others sent it. */
static bool note_is_read_once(const job_t *job, const note_row_t *note)
{
    return note_is_for_client(note->to_task) ||
           (job_runs_together(job) && (note->own || job->options->at_most_once));
}

static uint64_t reader_name(const Pb__Message *message)
{
    const Pb__Ticket *ticket = message->ticket;

    return ticket ? ticket->job * 0x9e3779b97f4a7c15U ^
                        ((uint64_t)ticket->task << 32 | ticket->attempt)
                  : (uint64_t)message->receive->queues;
}

static uint32_t reader_mark(job_t *job, const Pb__Message *message)
{
    const mark_t *mark = mark_find(job, true, reader_name(message));

    if (message->receive->from_start)
        return message->receive->acknowledged;
    return mark ? (uint32_t)mark->row.reached : 0;
}

void mail_acknowledge(core_t *core, job_t *job, const Pb__Message *message)
{
    uint32_t from = reader_mark(job, message);
    uint32_t to = MIN(message->receive->acknowledged, job->row.last_note);
    uint32_t task = reader_task(job, message);

    if (to <= from)
        return;
    mark_record(core, job, true, reader_name(message), to);
    for (size_t i = note_index_after(job, to);
         task && i-- > 0 && job->extras->notes.at[i].number > from;)
        if (job->extras->notes.at[i].to_task == task &&
            note_is_read_once(job, &job->extras->notes.at[i]))
            note_remove(core, job, job->extras->notes.at[i]);
}

bool mail_answer(core_t *core, reply_to_t to, job_t *job, const Pb__Message *message,
                 bool even_if_empty)
{
    uint32_t task = reader_task(job, message);
    uint32_t most = MIN(message->receive->most, NOTES_PER_PAGE);
    uint32_t numbers[NOTES_PER_PAGE];
    size_t count = 0, bytes = 0;

    for (size_t i = note_index_after(job, reader_mark(job, message));
         i < job->extras->notes.count && count < most && bytes < PAGE_BYTES; i++) {
        uint32_t to_task = job->extras->notes.at[i].to_task;

        if (to_task == task || (to_task == 0 && task != NOTE_TO_QUEUES)) {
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
    if (!message->receive->early || !early_mail(core, job, outgoing))
        outbox_fill(core, outgoing, job, count ? FILL_NOTES : FILL_NOTHING);
    return true;
}
