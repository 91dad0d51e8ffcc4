/* The queue, a page at a time. The manager makes the next page while the caller reads this one. */
#include "client/lib/results/jobs.h"

#include "client/lib/connection/job.h"
#include "client/lib/connection/json.h"
#include "common/base/limits.h"

#include <inttypes.h>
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

static const Pb__JobOptions *options_of(const Pb__JobInfo *info)
{
    static const Pb__JobOptions blank = PB__JOB_OPTIONS__INIT;

    return info->options ?: &blank;
}

static void ids_write(bytes_t *to, const char *key, const uint64_t *ids, size_t count)
{
    bytes_add_text(to, key);
    for (size_t i = 0; i < count; i++)
        bytes_format(to, "%s%" PRIu64, i ? ", " : "", ids[i]);
    bytes_add_text(to, "]");
}

static void seconds_write(bytes_t *to, const char *key, uint64_t microseconds)
{
    bytes_add_text(to, key);
    if (microseconds)
        bytes_format(to, "%" PRIu64 ".%06" PRIu64, microseconds / SECOND, microseconds % SECOND);
    else
        bytes_add_text(to, "null");
}

static void text_write(bytes_t *to, const char *key, const char *text)
{
    bytes_add_text(to, key);
    json_write_text(to, text);
}

/* Not a tree for jansson to dump, which takes several times as long. */
void jobs_write_json(bytes_t *to, const Pb__JobInfo *info)
{
    const Pb__JobOptions *options = options_of(info);

    bytes_format(to, "{\"id\": %" PRIu64, info->id);
    text_write(to, ", \"name\": ", options->name);
    text_write(to, ", \"user\": ", info->user);
    bytes_format(to,
                 ", \"state\": \"%s\", \"ended\": %s, \"open\": %s, \"tasks\": {\"total\": %u, "
                 "\"waiting\": %u, \"running\": %u, \"succeeded\": %u, \"failed\": %u, "
                 "\"cancelled\": %u, \"skipped\": %u}",
                 jm_job_state_name((jm_job_state_t)info->state), info->ended ? "true" : "false",
                 info->open ? "true" : "false", info->total, info->waiting, info->running,
                 info->succeeded, info->failed, info->cancelled, info->skipped);
    seconds_write(to, ", \"submitted_at\": ", info->submitted_at);
    seconds_write(to, ", \"started_at\": ", info->started_at);
    seconds_write(to, ", \"ended_at\": ", info->ended_at);
    seconds_write(to, ", \"task_time\": ", info->task_time);
    seconds_write(to, ", \"time_left\": ", info->time_left);
    text_write(to, ", \"stopped_by\": ", info->stopped_by);
    text_write(to, ", \"warning\": ", info->warning);
    bytes_format(to, ", \"messages\": %u, \"priority\": %d", info->messages, options->priority);
    text_write(to, ", \"group\": ", *options->group ? options->group : NULL);
    ids_write(to, ", \"after\": [", options->after, options->n_after);
    ids_write(to, ", \"after_each\": [", options->after_each, options->n_after_each);
    ids_write(to, ", \"after_end\": [", options->after_end, options->n_after_end);
    if (options->feeds)
        bytes_format(to, ", \"feeds\": %" PRIu64 "}", options->feeds);
    else
        bytes_format(to, ", \"feeds\": null}");
}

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

static jm_listed_t listed_of(const Pb__JobInfo *info)
{
    return (jm_listed_t){.id = info->id,
                         .name = options_of(info)->name,
                         .user = info->user,
                         .group = options_of(info)->group,
                         .submitted_at = (double)info->submitted_at / SECOND,
                         .started_at = (double)info->started_at / SECOND,
                         .ended_at = (double)info->ended_at / SECOND,
                         .progress = job_progress(info)};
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
        VECTOR_PUSH(jobs->listed, listed_of(jobs->page->jobs[i]));
    *page = jobs->listed.at;
    *count = jobs->listed.count;
    return JM_OK;
}

const char *jm_jobs_json(jm_jobs_t *jobs, const jm_listed_t *job)
{
    jobs->json.count = 0;
    jobs_write_json(&jobs->json, jobs->page->jobs[job - jobs->listed.at]);
    return (const char *)jobs->json.at;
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
            jobs_write_json(&text, jobs->page->jobs[i]);
        }
    bytes_format(&text, "]");
    jm_jobs_close(jobs);
    if (status)
        free(text.at);
    *json = status ? NULL : (char *)text.at;
    return status;
}
