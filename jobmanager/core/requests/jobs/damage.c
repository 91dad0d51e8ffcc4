/* The store could not complete an outgoing message, and has not sent it. Damaged results are
 * discarded, and a job whose tasks cannot be read out is stopped. */
#include "jobmanager/core/requests/jobs/damage.h"
#include "jobmanager/core/requests/jobs/retry.h"
#include "jobmanager/core/state/extras.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/state/wakeups.h"
#include "jobmanager/core/tasks/damaged_results.h"
#include "jobmanager/core/tasks/job_stop.h"
#include "jobmanager/core/tasks/spans.h"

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
        return damaged_result_text(core, job, task);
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
    damage_failure_record(core, job, part.first, part.attempt, why);
    tasks_fail(core, job, part);
}

/* It waits again for a parent that is being run again, and else fails with it. */
static void input_await(core_t *core, job_t *job, const outgoing_t *outgoing, lacking_input_t input)
{
    span_row_t part;

    if (!lease_of(job, outgoing, input.task, &part))
        return;
    if (input.damaged && ranges_contain(&job->extras->failed_or_cancelled, input.parent)) {
        task_fail(core, job, part, damaged_result_text(core, job, input.parent));
        return;
    }
    tasks_block(core, job, part);
    child_add(job, input.task, &input.parent, 1);
    job->recheck_blocked = true;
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
        wake_scheduler(core, (wakeup_t){.reason = WAKE_WORKER_CHANGED, .worker = worker});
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
