/* Describe, ListJobs and Estimate. Every user sees the queue; the details are for owners and
 * admins. */
#include "jobmanager/core/requests/jobs/describe.h"
#include "jobmanager/core/requests/access.h"
#include "jobmanager/core/requests/jobs/job_info.h"
#include "jobmanager/core/requests/jobs/waiters.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/tasks/attempts/run_times.h"

#include <string.h>

#define JOBS_PER_PAGE 4096
#define NAMESAKES_LISTED 10

static bool job_is_unseen(const job_t *job)
{
    return job->row.staged || job->options->preview;
}

static job_t *job_last_of(core_t *core, const request_t *request)
{
    job_t *job = RB_MAX(job_ids, &core->jobs);

    while (job &&
           (job->owner != request->user->row.id || job_is_unseen(job) || job->options->is_template))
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
        if (job_is_unseen(job) || job->options->is_template ||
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
    return !job_is_unseen(job) && list->templates == options->is_template &&
           (!*list->group || strcmp(list->group, options->group) == 0) &&
           job_access(core, request, job) >= ACCESS_SEE;
}

void on_list_jobs(core_t *core, const request_t *request)
{
    Pb__Jobs *page = outbox_reply(core, reply_to(request), PB__MESSAGE__BODY_JOBS);
    job_t probe = {.row = {.rank = request->message->list_jobs->after_rank, .id = UINT64_MAX}};
    bool unended = request->message->list_jobs->unended;
    job_t *job = unended ? RB_NFIND(unended_ranks, &core->unended_queue, &probe)
                         : RB_NFIND(job_ranks, &core->queue, &probe);
    size_t most = MIN(core->job_count, JOBS_PER_PAGE);
    size_t bytes = 0;

    page->jobs = arena_alloc(outbox_arena(core), most * sizeof(Pb__JobInfo *));
    for (; job && page->n_jobs < most && bytes < PAGE_BYTES;
         job = unended ? RB_NEXT(unended_ranks, NULL, job) : RB_NEXT(job_ranks, NULL, job)) {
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

void on_estimate(core_t *core, const request_t *request)
{
    const Pb__Estimate *asked = request->message->estimate;
    Pb__Estimate *answer = outbox_reply(core, reply_to(request), PB__MESSAGE__BODY_ESTIMATE);

    answer->kinds = asked->kinds;
    answer->n_kinds = answer->n_times = MIN(asked->n_kinds, KINDS_LIMIT);
    answer->times = arena_alloc(outbox_arena(core), answer->n_times * sizeof(uint64_t));
    for (size_t i = 0; i < answer->n_times; i++) {
        const kind_t *kind = kind_find(core, request->user->row.id, asked->kinds[i]);

        answer->times[i] = kind ? (uint64_t)kind->row.work : 0;
    }
}
