/* The manager itself picks the jobs, so that none is destroyed for what it was a moment ago, and a
 * page of them shares one commit. */
#include "jobmanager/core/requests/jobs/destroy_jobs.h"
#include "jobmanager/core/requests/jobs/job_info.h"
#include "jobmanager/core/requests/jobs/lifecycle.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/tasks/dependencies.h"

#define DESTROYED_PER_PAGE 1024
#define EXAMINED_PER_PAGE 65536

static bool job_matches(const core_t *core, const job_t *job, const Pb__DestroyJobs *wanted)
{
    int64_t age = core->now.wall - (job->row.ended_at ?: job->submitted_at);

    return !job->row.staged && !job->options->preview && !job->options->is_template &&
           (wanted->states ? wanted->states >> job_state(job) & 1 : job->row.ended_at != 0) &&
           (uint64_t)MAX(age, 0) >= wanted->age;
}

static const user_t *owner_find(core_t *core, const request_t *request)
{
    const Pb__DestroyJobs *wanted = request->message->destroy_jobs;
    const user_t *owner = *wanted->user ? user_named(core, wanted->user) : request->user;

    if ((wanted->all_users || owner != request->user) && request->key->role != PB__ROLE__ADMIN) {
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__FORBIDDEN,
                      "only an admin may destroy other users' jobs");
        return NULL;
    }
    if (!owner)
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__NOT_FOUND,
                      "there is no user '%.200s': see 'jm users'", wanted->user);
    return owner;
}

/* In a dry run the jobs that wait for it are still there, though they would have gone first. */
static bool job_is_needed(core_t *core, const job_t *job, const Pb__DestroyJobs *wanted)
{
    const job_t *dependant = dependant_unended(core, job);

    return dependant && !(wanted->dry_run && job_matches(core, dependant, wanted));
}

void on_destroy_jobs(core_t *core, const request_t *request)
{
    const Pb__DestroyJobs *wanted = request->message->destroy_jobs;
    const user_t *owner = owner_find(core, request);

    if (!owner)
        return;

    arena_t *arena = outbox_arena(core);
    Pb__Destroyed page = PB__DESTROYED__INIT;
    job_t *job =
        wanted->below ? RB_NFIND(job_ids, &core->jobs, &(job_t){.row.id = wanted->below}) : NULL;

    job = job ? RB_PREV(job_ids, &core->jobs, job) : RB_MAX(job_ids, &core->jobs);
    page.jobs = arena_alloc(arena, DESTROYED_PER_PAGE * sizeof(Pb__JobInfo *));
    for (size_t seen = 0; job && seen < EXAMINED_PER_PAGE && page.n_jobs < DESTROYED_PER_PAGE;
         seen++) {
        job_t *each = job;

        job = RB_PREV(job_ids, &core->jobs, each);
        page.more = job ? each->row.id : 0;
        if (!job_matches(core, each, wanted))
            continue;
        if (!wanted->all_users && each->user != owner) {
            page.of_others += !*wanted->user && request->key->role == PB__ROLE__ADMIN;
        } else if (job_is_needed(core, each, wanted)) {
            page.needed++;
        } else {
            page.jobs[page.n_jobs] = WIRE_NEW(arena, job_info);
            job_info_fill_for_others(core, each, page.jobs[page.n_jobs++]);
            if (!wanted->dry_run)
                job_destroy(core, each);
        }
    }
    if (page.n_jobs && !wanted->dry_run)
        outbox_notice(core, false, "%s destroyed %zu of the jobs from %lu to %lu",
                      request->user->row.name, page.n_jobs, page.jobs[page.n_jobs - 1]->id,
                      page.jobs[0]->id);

    /* After the records, so that it leaves with their commit. */
    *(Pb__Destroyed *)outbox_reply(core, reply_to(request), PB__MESSAGE__BODY_DESTROYED) = page;
}
