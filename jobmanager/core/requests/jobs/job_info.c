/* What a client is told of a job. */
#include "jobmanager/core/requests/jobs/job_info.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "jobmanager/core/schedule/explain/explain.h"
#include "jobmanager/core/schedule/explain/time_left.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/tasks/dependencies.h"

#include <string.h>

Pb__JobInfo__State job_state(const job_t *job)
{
    const job_row_t *row = &job->row;

    if (row->stop == STOP_CANCELLED || row->stop == STOP_UNSEALED)
        return PB__JOB_INFO__STATE__CANCELLED;
    if (row->stop)
        return PB__JOB_INFO__STATE__FAILED;
    if (row->ended_at && (row->failed || row->skipped))
        return PB__JOB_INFO__STATE__FAILED;
    if (row->ended_at)
        return job_finishes(job) ? PB__JOB_INFO__STATE__FINISHED : PB__JOB_INFO__STATE__CANCELLED;
    if (row->held || row->staged || job->suspended || job->options->is_template)
        return PB__JOB_INFO__STATE__PENDING;
    return row->started_at ? PB__JOB_INFO__STATE__RUNNING : PB__JOB_INFO__STATE__QUEUED;
}

static const char *const stop_words[] = {
    [STOP_NONE] = "",
    [STOP_CANCELLED] = "it was cancelled",
    [STOP_MAX_FAILS] = "it reached its --max-fails",
    [STOP_TIMEOUT] = "it reached its --job-timeout",
    [STOP_MEMBER] = "one of the tasks that run together did not succeed",
    [STOP_FEEDER] = "the job that gave it its tasks did not succeed",
    [STOP_DAMAGED] = "its command or input is damaged in the manager's database",
    [STOP_BROKEN] = "it is damaged in the manager's database, and can only be destroyed",
    [STOP_UNSEALED] = "it was cancelled before it was fully submitted",
    [STOP_INCOMPLETE] = "it was stopped while tasks were still being added, and may lack some",
};

static void job_info_fill_counts(core_t *core, const job_t *job, Pb__JobInfo *info)
{
    arena_t *arena = outbox_arena(core);
    const job_row_t *row = &job->row;
    uint32_t unended = row->total - job_ended_tasks(job);

    info->id = row->id;
    info->rank = row->rank;
    info->user = arena_string(arena, job->user->row.name);
    info->state = job_state(job);
    info->ended = row->ended_at != 0;
    info->open = row->open;
    info->total = row->total;
    info->running = row->stop ? 0 : MIN(job->running, job->leased);
    info->waiting = row->stop ? 0 : unended - info->running;
    info->running += job->extras->held.hidden;
    info->succeeded = row->succeeded - job->extras->held.hidden;
    info->failed = row->failed;
    info->cancelled = row->cancelled + (row->stop ? unended : 0);
    info->submitted_at = (uint64_t)job->submitted_at;
    info->started_at = (uint64_t)row->started_at;
    info->ended_at = (uint64_t)row->ended_at;
    info->skipped = row->skipped;
    info->reused = MIN(row->reused, info->succeeded);
}

void job_tell_end(core_t *core, const job_t *job)
{
    const job_row_t *row = &job->row;
    Pb__JobInfo__State state = job_state(job);

    outbox_notice(
        core, false, "job %lu %s: %u of %u tasks succeeded and %u failed, in %s%s%s (%s)", row->id,
        state == PB__JOB_INFO__STATE__FINISHED ? "has finished"
        : state == PB__JOB_INFO__STATE__FAILED ? "has failed"
                                               : "was cancelled",
        row->succeeded, row->total, row->failed,
        units_duration((row->ended_at - (row->started_at ?: row->ended_at)) / SECOND * SECOND).text,
        row->stop > STOP_CANCELLED ? "; " : "",
        row->stop > STOP_CANCELLED ? stop_words[row->stop] : "",
        text_for_terminal(outbox_arena(core), job->options->name, strlen(job->options->name)));
    outbox_raise(core, EVENT_JOB_ENDED, job->user);
}

void job_info_fill_for_others(core_t *core, const job_t *job, Pb__JobInfo *info)
{
    job_info_fill_counts(core, job, info);
    info->options = WIRE_NEW(outbox_arena(core), job_options);
    info->options->name = arena_string(outbox_arena(core), job->options->name);
}

void job_info_fill(core_t *core, job_t *job, Pb__JobInfo *info)
{
    job_info_fill_counts(core, job, info);
    info->disk = job->row.bytes + job->file_bytes;
    info->task_time = (uint64_t)job->task_time;
    info->stopped_by = (char *)stop_words[job->row.stop];
    info->time_left = (uint64_t)job_time_left(core, job);
    info->messages = (uint32_t)job->extras->notes.count;
    info->options = wire_copy(outbox_arena(core), job->options);
    info->options->kind = job->kind;
    info->options->ephemeral &= !job->row.kept;
}

outgoing_t *job_info_reply(core_t *core, reply_to_t to, job_t *job)
{
    outgoing_t *outgoing = outbox_outgoing(core, to, PB__MESSAGE__BODY_JOB);

    job_info_fill(core, job, outgoing->message->job);
    outgoing->message->job->warning = explain_stall(core, job);
    return outgoing;
}

void job_describe(core_t *core, reply_to_t to, job_t *job, const Pb__Describe *describe,
                  access_t access)
{
    if (access < ACCESS_READ) {
        job_info_fill_for_others(core, job, outbox_reply(core, to, PB__MESSAGE__BODY_JOB));
        return;
    }

    outgoing_t *outgoing = job_info_reply(core, to, job);
    Pb__JobInfo *info = outgoing->message->job;

    if (describe->details) {
        explain_job(core, job, info);
        outbox_fill(core, outgoing, job,
                    job->row.failed && job->row.stop != STOP_BROKEN ? FILL_CAUSES : FILL_NOTHING);
    }
    if (describe->reuse_from && job->options->reuse) {
        outgoing->first = describe->reuse_from;
        outbox_fill(core, outgoing, job, FILL_REUSE_NOTES);
    }
    if (describe->spec) {
        info->key = outbox_bytes(core, &job->key, JOB_KEY_SIZE);
        outbox_fill(core, outgoing, job, FILL_SPEC);
    }
}
