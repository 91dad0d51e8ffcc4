/* Destroys jobs by age, state or user, a page at a time. */
#include "client/lib/connection/channel.h"
#include "client/lib/reports/job.h"
#include "common/base/limits.h"

static void page_count(const Pb__Destroyed *page, const jm_job_filter_t *filter,
                       jm_destroyed_t *counts)
{
    counts->destroyed += page->n_jobs;
    counts->needed += page->needed;
    counts->of_others += page->of_others;
    for (size_t i = 0; filter->visit && i < page->n_jobs; i++) {
        jm_listed_t job = job_listed(page->jobs[i]);

        filter->visit(filter->context, &job, page->jobs[i]->disk);
    }
}

jm_status_t jm_destroy_jobs(jm_t *jm, const jm_job_filter_t *filter, jm_destroyed_t *counts)
{
    const Pb__Destroyed *page;
    uint64_t below = 0;

    *counts = (jm_destroyed_t){0};
    if (!(filter->older_than >= 0 && filter->older_than * SECOND <= (double)DURATION_LIMIT))
        return error_status(
            error_set(FAULT_INPUT, "an age is from 0 to %ld days", DURATION_LIMIT / DAY));
    if (filter->user && (!*filter->user || filter->all_users))
        return error_status(error_set(FAULT_INPUT, "name one user, or else ask for all users"));
    do {
        call_t call = {0};
        Pb__DestroyJobs *wanted = CALL_BEGIN(&call, DESTROY_JOBS);

        wanted->user = (char *)(filter->user ?: "");
        wanted->all_users = filter->all_users;
        wanted->states = filter->states;
        wanted->age = (uint64_t)(filter->older_than * SECOND);
        wanted->dry_run = filter->dry_run;
        wanted->below = below;
        page = CALL_RUN(jm, &call, DESTROYED);
        if (page)
            page_count(page, filter, counts);
        below = page ? page->more : 0;
        call_clear(&call);
    } while (below);
    return error_status(page != NULL);
}
