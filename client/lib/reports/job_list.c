/* The queue, a page at a time. The manager makes the next page while the caller reads this one. */
#include "client/lib/connection/job.h"
#include "client/lib/reports/job.h"
#include "client/lib/reports/job_json.h"

#include <stdlib.h>
#include <string.h>

struct jm_jobs {
    channel_t *channel;
    unsigned flags;
    char *group;
    call_t calls[2];
    size_t asked; /* how many pages */
    const Pb__Jobs *page;
    VECTOR(jm_listed_t) listed;
    bytes_t json;
};

static void page_ask(jm_jobs_t *self, uint64_t after_rank)
{
    call_t *call = &self->calls[self->asked++ % COUNT_OF(self->calls)];
    Pb__ListJobs *list = CALL_BEGIN(call, LIST_JOBS);

    list->after_rank = after_rank;
    list->unended = (self->flags & JM_JOBS_UNENDED) != 0;
    list->templates = (self->flags & JM_JOBS_TEMPLATES) != 0;
    list->group = self->group;
    channel_send(self->channel, call);
}

jm_status_t jm_jobs_open(jm_t *jm, unsigned flags, const char *group, jm_jobs_t **jobs)
{
    *jobs = NULL;
    if (group && !*group)
        return error_status(error_set(FAULT_INPUT, "the group's name is empty"));

    channel_t *channel = channel_take(jm);

    if (!channel)
        return error_status(false);
    *jobs = mem_zeroed(sizeof **jobs);
    **jobs = (jm_jobs_t){.channel = channel, .flags = flags, .group = mem_string(group ?: "")};
    page_ask(*jobs, 0);
    return JM_OK;
}

static void listed_write(bytes_t *to, const Pb__JobInfo *info)
{
    jm_job_report_t job = job_report_borrow(info);

    job_json_write(to, &job);
}

jm_status_t jm_jobs_next(jm_jobs_t *jobs, const jm_listed_t **page, size_t *count)
{
    *page = NULL;
    *count = jobs->listed.count = 0;
    if (channel_pending(jobs->channel) == 0)
        return JM_OK;
    jobs->page = channel_next(jobs->channel, PB__MESSAGE__BODY_JOBS, DEADLINE_PLAIN);
    if (!jobs->page)
        return error_status(false);
    if (jobs->page->more && jobs->page->n_jobs)
        page_ask(jobs, jobs->page->jobs[jobs->page->n_jobs - 1]->rank);
    for (size_t i = 0; i < jobs->page->n_jobs; i++)
        VECTOR_PUSH(jobs->listed, job_listed(jobs->page->jobs[i]));
    *page = jobs->listed.at;
    *count = jobs->listed.count;
    return JM_OK;
}

const char *jm_jobs_json(jm_jobs_t *jobs, const jm_listed_t *job)
{
    jobs->json.count = 0;
    listed_write(&jobs->json, jobs->page->jobs[job - jobs->listed.at]);
    return (const char *)jobs->json.at;
}

uint64_t jm_jobs_disk(const jm_jobs_t *jobs, const jm_listed_t *job)
{
    return jobs->page->jobs[job - jobs->listed.at]->disk;
}

jm_job_report_t *jm_jobs_report(jm_jobs_t *jobs, const jm_listed_t *job)
{
    return job_report_new(jobs->page->jobs[job - jobs->listed.at]);
}

void jm_jobs_close(jm_jobs_t *jobs)
{
    if (!jobs)
        return;
    channel_give_back(&jobs->channel);
    for (size_t i = 0; i < COUNT_OF(jobs->calls); i++)
        call_clear(&jobs->calls[i]);
    free(jobs->group);
    free(jobs->listed.at);
    free(jobs->json.at);
    free(jobs);
}

jm_status_t jm_report_jobs(jm_t *jm, bool unended_only, char **json)
{
    jm_jobs_t *jobs;
    jm_status_t status = jm_jobs_open(jm, unended_only ? JM_JOBS_UNENDED : 0, NULL, &jobs);
    const jm_listed_t *page;
    bytes_t text = {0};
    size_t count;

    bytes_add_text(&text, "[");
    while (jobs && !(status = jm_jobs_next(jobs, &page, &count)) && count)
        for (size_t i = 0; i < count; i++) {
            bytes_add_text(&text, text.count > 1 ? ", " : "");
            listed_write(&text, jobs->page->jobs[i]);
        }
    bytes_format(&text, "]");
    jm_jobs_close(jobs);
    if (status)
        free(text.at);
    *json = status ? NULL : (char *)text.at;
    return status;
}
