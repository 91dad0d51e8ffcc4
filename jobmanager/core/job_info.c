/* Describe and ListJobs. Every user sees the queue; the details are for owners and admins. */
#include "jobmanager/core/answers.h"
#include "jobmanager/core/pace.h"

#include <string.h>

#define JOBS_PER_PAGE 4096
#define NAMESAKES_LISTED 10

static Pb__JobInfo__State job_state(const job_t *job)
{
    const job_row_t *row = &job->row;

    if (row->stop)
        return row->stop == STOP_CANCELLED ? PB__JOB_INFO__STATE__CANCELLED
                                           : PB__JOB_INFO__STATE__FAILED;
    if (row->ended_at && (row->failed || row->skipped))
        return PB__JOB_INFO__STATE__FAILED;
    if (row->ended_at)
        return row->cancelled ? PB__JOB_INFO__STATE__CANCELLED : PB__JOB_INFO__STATE__FINISHED;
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
    info->succeeded = row->succeeded;
    info->failed = row->failed;
    info->cancelled = row->cancelled + (row->stop ? unended : 0);
    info->submitted_at = (uint64_t)job->submitted_at;
    info->started_at = (uint64_t)row->started_at;
    info->ended_at = (uint64_t)row->ended_at;
    info->skipped = row->skipped;
}

static void job_info_fill_for_others(core_t *core, const job_t *job, Pb__JobInfo *info)
{
    job_info_fill_counts(core, job, info);
    info->options = WIRE_NEW(outbox_arena(core), job_options);
    info->options->name = arena_string(outbox_arena(core), job->options->name);
}

void job_info_fill(core_t *core, job_t *job, Pb__JobInfo *info)
{
    job_info_fill_counts(core, job, info);
    info->task_time = (uint64_t)job->task_time;
    info->stopped_by = (char *)stop_words[job->row.stop];
    info->time_left = (uint64_t)pace_time_left(core, job);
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
    if (describe->spec) {
        info->key.data = arena_copy(outbox_arena(core), &job->key, JOB_KEY_SIZE);
        info->key.len = JOB_KEY_SIZE;
        outbox_fill(core, outgoing, job, FILL_SPEC);
    }
}

static job_t *job_last_of(core_t *core, const request_t *request)
{
    job_t *job = RB_MAX(job_ids, &core->jobs);

    while (job &&
           (job->owner != request->user->row.id || job->row.staged || job->options->is_template))
        job = RB_PREV(job_ids, &core->jobs, job);
    if (!job)
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__NOT_FOUND,
                      "there is no last job: you have no jobs");
    return job;
}

static job_t *job_named(core_t *core, const request_t *request, char *name)
{
    job_t probe = {.owner = request->user->row.id, .options = &(Pb__JobOptions){.name = name}};
    const char *ids = "";
    job_t *found = NULL;
    unsigned count = 0;

    for (job_t *job = RB_NFIND(job_names, &core->job_names, &probe);
         job && count <= NAMESAKES_LISTED && job->owner == probe.owner &&
         strcmp(job->options->name, name) == 0;
         job = RB_NEXT(job_names, &core->job_names, job)) {
        if (job->row.staged || job->options->is_template ||
            (request->task_job && job_access(core, request, job) < ACCESS_READ))
            continue;
        found = job;
        ids = ++count > NAMESAKES_LISTED
                  ? arena_format(outbox_arena(core), "%s and more", ids)
                  : arena_format(outbox_arena(core), "%s%s%lu", ids, *ids ? ", " : "", job->row.id);
    }
    if (count == 0)
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__NOT_FOUND,
                      "you have no job named '%.200s'", name);
    else if (count > 1)
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__INVALID,
                      "'%s' names several of your jobs (%s): give an id", name, ids);
    return count == 1 ? found : NULL;
}

void on_describe(core_t *core, const request_t *request)
{
    Pb__Describe *describe = request->message->describe;

    if (*describe->name) {
        const job_t *named = strcmp(describe->name, "last") == 0
                                 ? job_last_of(core, request)
                                 : job_named(core, request, describe->name);

        if (!named)
            return;
        describe->job = named->row.id;
    }

    job_t *job = job_for(core, request, describe->job, describe->spec ? ACCESS_READ : ACCESS_SEE);

    if (!job)
        return;
    if (job->row.ended_at || !waiter_add(core, request, job, describe->wait))
        job_describe(core, reply_to(request), job, describe, job_access(core, request, job));
}

static bool job_is_listed(core_t *core, const request_t *request, job_t *job)
{
    const Pb__ListJobs *list = request->message->list_jobs;
    const Pb__JobOptions *options = job->options;

    if ((list->templates || *list->group) && job->user != request->user)
        return false;
    return !job->row.staged && !(list->unended && job->row.ended_at) &&
           list->templates == options->is_template &&
           (!*list->group || strcmp(list->group, options->group) == 0) &&
           job_access(core, request, job) >= ACCESS_SEE;
}

void on_list_jobs(core_t *core, const request_t *request)
{
    Pb__Jobs *page = outbox_reply(core, reply_to(request), PB__MESSAGE__BODY_JOBS);
    job_t probe = {.row = {.rank = request->message->list_jobs->after_rank, .id = UINT64_MAX}};
    job_t *job = RB_NFIND(job_ranks, &core->queue, &probe);
    size_t most = MIN(core->job_count, JOBS_PER_PAGE);
    size_t bytes = 0;

    page->jobs = arena_alloc(outbox_arena(core), most * sizeof(Pb__JobInfo *));
    for (; job && page->n_jobs < most && bytes < PAGE_BYTES;
         job = RB_NEXT(job_ranks, &core->queue, job)) {
        if (!job_is_listed(core, request, job))
            continue;
        page->jobs[page->n_jobs] = WIRE_NEW(outbox_arena(core), job_info);
        if (job_access(core, request, job) >= ACCESS_READ)
            job_info_fill(core, job, page->jobs[page->n_jobs++]);
        else
            job_info_fill_for_others(core, job, page->jobs[page->n_jobs++]);
        bytes += pb__job_options__get_packed_size(job->options);
    }
    page->more = job != NULL;
}
