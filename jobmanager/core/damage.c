/* The store could not complete an outgoing message, and has not sent it. A damaged result becomes
 * an ordinary failure, which `jm retry` runs again; a job whose tasks cannot be read out is
 * stopped. */
#include "jobmanager/core/damage.h"
#include "jobmanager/core/dispatch.h"
#include "jobmanager/core/tasks.h"

#include <string.h>

static char *result_text(core_t *core, const job_t *job, uint32_t task)
{
    return arena_format(outbox_arena(core),
                        "the result of task %u of job %lu is damaged on the manager: "
                        "'jm retry %lu' runs that task again",
                        task, job->row.id, job->row.id);
}

static char *part_text(core_t *core, const job_t *job, const char *part, uint32_t number)
{
    arena_t *arena = outbox_arena(core);

    return arena_format(arena,
                        "the manager's database is damaged where it keeps %s%s of job %lu: submit "
                        "the job again, or " RESTORE_ADVICE,
                        part, number ? arena_format(arena, " %u", number) : "", job->row.id);
}

static char *damage_text(core_t *core, const job_t *job, const outgoing_t *outgoing)
{
    uint32_t task = outgoing->damaged_task ?: outgoing->first;

    if (outgoing->damaged == FILL_RESULTS && job->row.stop != STOP_DAMAGED)
        return result_text(core, job, task);
    if (outgoing->damaged == FILL_NOTES)
        return part_text(core, job, "message", task);
    if (outgoing->damaged == FILL_ATTEMPTS)
        return part_text(core, job, "the attempts of task", task);
    if (outgoing->unreadable)
        return part_text(core, job, task ? "task" : "a part", task);
    if (!task)
        return part_text(core, job, "the command", 0);
    return part_text(core, job, "the command or the input of task", task);
}

static void failure_record(core_t *core, const job_t *job, uint32_t task, uint32_t attempt,
                           const char *why)
{
    outcome_t outcome = {task, attempt, .reason = PB__REASON__HOST_FAULT};

    outcome.streams[PB__STREAM__NOTE] = (stream_t){strlen(why), (const uint8_t *)why};
    outcomes_make_up(core, job, 0, outcome, task);
}

static void result_discard(core_t *core, job_t *job, uint32_t task, uint32_t attempt)
{
    job_row_t row = job->row;

    if (task >= row.cursor || span_holding(job, task) ||
        ranges_contain(&job->extras->skipped, task))
        return;
    failure_record(core, job, task, attempt, result_text(core, job, task));
    if (ranges_contain(&job->extras->setbacks, task))
        return;
    row.succeeded--;
    row.failed++;
    row.delivered_at = 0;
    job_record(core, job, row);
    core_record(core, (record_t){.kind = RECORD_FAILED, .tasks = {row.id, task, task, false}});
    setback_record(core, job, (range_t){task, task}, false);
}

void core_on_damaged_file(core_t *core, const job_folder_t *folder, uint32_t task, uint32_t attempt)
{
    job_t *job = job_keyed(core, folder->owner, &folder->key);
    uint64_t key = attempt_key(task, attempt);

    if (!job)
        return;

    attempt_keys_t *keys = &job_extras(job)->damaged_files;
    size_t place = attempt_keys_place(keys, key);

    if (place < keys->count && keys->at[place] == key)
        return;
    VECTOR_RESERVE(*keys, 1);
    memmove(keys->at + place + 1, keys->at + place, (keys->count++ - place) * sizeof key);
    keys->at[place] = key;
}

bool core_has_damaged_files(core_t *core, const job_folder_t *folder)
{
    const job_t *job = job_keyed(core, folder->owner, &folder->key);

    return job && job->extras->damaged_files.count > 0;
}

void results_discard(core_t *core, job_t *job, const outgoing_t *outgoing)
{
    const unsuccessful_t *first = NULL;

    for (size_t i = 0; i < outgoing->found.count; i++) {
        const unsuccessful_t *run = &outgoing->found.at[i];

        /* Speculative copies take attempt numbers that leave no row. */
        for (uint32_t task = run->first; run->damaged && task <= run->last; task++)
            result_discard(core, job, task, run->attempt + 2 * job->options->speculate);
        first = first || !run->damaged ? first : run;
    }
    if (!first)
        return;
    outbox_notice(core, true, "%s", result_text(core, job, first->first));
    if (!job->extras->wide_items.count) /* not noted, for a job that had succeeded at the start */
        widths_note_items(job, (range_t){1, job->row.total}, job->row.widest_item);
}

/* The task, if that Assign's lease on it still stands. */
static bool lease_of(job_t *job, const outgoing_t *outgoing, uint32_t task, span_row_t *part)
{
    const span_t *span = span_holding(job, task);

    if (!span || span->row.state != SPAN_LEASED ||
        span->row.attempt != outgoing->message->assign->tasks->attempt)
        return false;
    *part = span_part(span, task, task);
    return true;
}

static void task_fail(core_t *core, job_t *job, span_row_t part, const char *why)
{
    failure_record(core, job, part.first, part.attempt, why);
    tasks_fail(core, job, part);
}

/* It waits again for a parent that is being run again, and else fails with it. */
static void input_await(core_t *core, job_t *job, const outgoing_t *outgoing, lacking_input_t input)
{
    span_row_t part;

    if (!lease_of(job, outgoing, input.task, &part))
        return;
    if (ranges_contain(&job->extras->setbacks, input.parent)) {
        task_fail(core, job, part, result_text(core, job, input.parent));
        return;
    }
    span_put(core, job,
             (span_row_t){part.job, part.first, part.last, SPAN_BLOCKED, part.attempt,
                          .failures = part.failures, .losses = part.losses});
    node_add(job, input.task, &input.parent, 1);
    job->reconsider = true;
}

/* The worker's new Hello gives back the other tasks that it never heard of. */
static void assign_withdraw(core_t *core, job_t *job, const outgoing_t *outgoing)
{
    worker_t *worker = worker_at(core, outgoing->peer);
    span_row_t part;

    for (size_t i = 0; job && i < outgoing->lacking.count; i++)
        input_await(core, job, outgoing, outgoing->lacking.at[i]);
    if (job && (outgoing->damaged || outgoing->unreadable) && !job->row.stop) {
        const char *why = damage_text(core, job, outgoing);

        if (lease_of(job, outgoing,
                     MAX(outgoing->damaged_task, outgoing->message->assign->tasks->first), &part))
            task_fail(core, job, part, why);
        job_stop(core, job, STOP_DAMAGED);
        outbox_notice(core, true, "%s", why);
    }
    outbox_outgoing(core, (reply_to_t){.peer = outgoing->peer}, PB__MESSAGE__BODY_RESYNC)
        ->message->session = outgoing->message->session;
    if (worker)
        worker_reconsider(core, worker);
}

void damage_contain(core_t *core, const outgoing_t *outgoing)
{
    reply_to_t to = {outgoing->peer, outgoing->message->request};
    job_t *job = job_find(core, outgoing->job);

    if (job)
        results_discard(core, job, outgoing);
    if (job && outgoing->fill & FILL_UNSUCCESSFUL)
        retry_end(core, job);
    if (outgoing->message->body_case == PB__MESSAGE__BODY_ASSIGN)
        assign_withdraw(core, job, outgoing);
    else if (job && to.peer)
        outbox_refuse(core, to, PB__REFUSAL__CAUSE__FAILED, "%s", damage_text(core, job, outgoing));
    else if (to.peer)
        outbox_refuse(core, to, PB__REFUSAL__CAUSE__NOT_FOUND, "job %lu was destroyed",
                      outgoing->job);
}
