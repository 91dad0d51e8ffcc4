#include "client/watch/survey.h"

#include "common/base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FLOWS_SHOWN 100
#define FLOW_JOBS_SHOWN 500
#define STATES 6 /* of a job, and of a task */

typedef struct {
    uint64_t jobs[STATES], tasks[STATES];
} counts_t;

typedef struct {
    const char *user, *group;
    double ended_at; /* INFINITY while it goes on */
    counts_t counts;
} flow_t;

typedef struct {
    double ended_at;
    const jm_listed_t *job; /* until its page goes; then it has `json` */
    char *json;
} ended_t;

typedef struct {
    size_t shown;
    jm_jobs_t *jobs;
    json_t *unended, *waiting, *flow_numbers;
    counts_t all, going;
    VECTOR(ended_t) ended;
    VECTOR(flow_t) flows;
    bytes_t key;
    arena_t arena;
} survey_t;

static void counts_add(counts_t *counts, const jm_progress_t *job)
{
    const uint32_t tasks[STATES] = {job->waiting, job->running,   job->succeeded,
                                    job->failed,  job->cancelled, job->skipped};

    counts->jobs[MIN(job->state, STATES - 1)]++;
    for (size_t state = 0; state < STATES; state++)
        counts->tasks[state] += tasks[state];
}

static json_t *counts_json(const uint64_t *counts, bool of_jobs)
{
    json_t *json = json_object();
    uint64_t total = 0;

    for (unsigned state = 0; state < STATES; total += counts[state++])
        json_object_set_new(json, of_jobs ? jm_job_state_name(state) : jm_task_state_name(state),
                            json_integer((json_int_t)counts[state]));
    json_object_set_new(json, "total", json_integer((json_int_t)total));
    return json;
}

static json_t *listed_json(jm_jobs_t *jobs, const jm_listed_t *job)
{
    return report_parse(mem_string(jm_jobs_json(jobs, job)));
}

static const char *name_shown(arena_t *arena, const char *name)
{
    return text_to_utf8(arena, name, strlen(name));
}

static void flow_note(survey_t *self, const jm_listed_t *job)
{
    self->key.count = 0;
    bytes_format(&self->key, "%s\n%s", job->user, job->group);

    const char *key = (const char *)self->key.at;
    const json_t *known = json_object_get(self->flow_numbers, key);
    size_t number = known ? (size_t)json_integer_value(known) : self->flows.count;

    if (!known) {
        json_object_set_new_nocheck(self->flow_numbers, key, json_integer((json_int_t)number));
        VECTOR_PUSH(self->flows, (flow_t){.user = name_shown(&self->arena, job->user),
                                          .group = name_shown(&self->arena, job->group)});
    }

    flow_t *flow = &self->flows.at[number];

    flow->ended_at = job->progress.ended ? fmax(flow->ended_at, job->ended_at) : INFINITY;
    counts_add(&flow->counts, &job->progress);
}

static void unended_note(survey_t *self, const jm_listed_t *job)
{
    size_t most = job->progress.state == JM_JOB_RUNNING ? 2 * self->shown : self->shown;
    json_t *waiting = json_object_get(self->waiting, job->user);

    if (!waiting)
        json_object_set_new_nocheck(self->waiting, job->user, waiting = json_integer(0));
    json_integer_set(waiting, json_integer_value(waiting) + job->progress.waiting);
    counts_add(&self->going, &job->progress);
    if (json_array_size(self->unended) < most)
        json_array_append_new(self->unended, listed_json(self->jobs, job));
}

static int ended_compare(const void *one, const void *other)
{
    double first = ((const ended_t *)one)->ended_at, second = ((const ended_t *)other)->ended_at;

    return (first < second) - (first > second);
}

/* Only those that are among the latest so far are worth their JSON. */
static void ended_trim(survey_t *self)
{
    if (self->ended.count)
        qsort(self->ended.at, self->ended.count, sizeof *self->ended.at, ended_compare);
    while (self->ended.count > self->shown / 4)
        free(self->ended.at[--self->ended.count].json);
    for (size_t i = 0; i < self->ended.count; i++)
        if (!self->ended.at[i].json)
            self->ended.at[i].json = mem_string(jm_jobs_json(self->jobs, self->ended.at[i].job));
}

static void page_note(survey_t *self, const jm_listed_t *page, size_t count)
{
    for (const jm_listed_t *job = page; job < page + count; job++) {
        counts_add(&self->all, &job->progress);
        if (job->progress.ended)
            VECTOR_PUSH(self->ended, (ended_t){.ended_at = job->ended_at, .job = job});
        else
            unended_note(self, job);
        if (*job->group && self->shown)
            flow_note(self, job);
    }
    ended_trim(self);
}

static int flow_compare(const void *one, const void *other)
{
    const flow_t *first = one, *second = other;

    if (first->ended_at != second->ended_at)
        return first->ended_at < second->ended_at ? 1 : -1;
    return strcmp(first->group, second->group) ?: strcmp(first->user, second->user);
}

static json_t *flows_json(survey_t *self)
{
    json_t *flows = json_array();

    if (self->flows.count)
        qsort(self->flows.at, self->flows.count, sizeof *self->flows.at, flow_compare);
    for (size_t i = 0; i < MIN(self->flows.count, FLOWS_SHOWN); i++) {
        const flow_t *flow = &self->flows.at[i];

        json_array_append_new(flows,
                              json_pack("{ss ss so so}", "user", flow->user, "group", flow->group,
                                        "jobs", counts_json(flow->counts.jobs, true), "tasks",
                                        counts_json(flow->counts.tasks, false)));
    }
    return flows;
}

/* Takes all that the survey holds. */
static json_t *survey_finish(survey_t *self)
{
    json_t *ended = json_array();

    for (size_t i = 0; i < self->ended.count; i++)
        json_array_append_new(ended, report_parse(self->ended.at[i].json));

    json_t *survey =
        json_pack("{so so so so so so so}", "unended", self->unended, "ended", ended, "jobs",
                  counts_json(self->all.jobs, true), "tasks", counts_json(self->all.tasks, false),
                  "unended_tasks", counts_json(self->going.tasks, false), "waiting", self->waiting,
                  "flows", flows_json(self));

    jm_jobs_close(self->jobs);
    json_decref(self->flow_numbers);
    free(self->ended.at);
    free(self->flows.at);
    free(self->key.at);
    arena_clear(&self->arena);
    return survey;
}

static jm_status_t result_give(jm_status_t status, json_t *result, json_t **to)
{
    if (status)
        json_decref(result);
    *to = status ? NULL : result;
    return status;
}

jm_status_t survey_take(jm_t *jm, size_t shown, json_t **survey)
{
    survey_t self = {.shown = shown,
                     .unended = json_array(),
                     .waiting = json_object(),
                     .flow_numbers = json_object()};
    jm_status_t status = jm_jobs_open(jm, 0, NULL, &self.jobs);
    const jm_listed_t *page;
    size_t count;

    while (!status && !(status = jm_jobs_next(self.jobs, &page, &count)) && count)
        page_note(&self, page, count);
    return result_give(status, survey_finish(&self), survey);
}

jm_status_t survey_flow(jm_t *jm, const char *user, const char *group, bool is_own, json_t **flow)
{
    jm_jobs_t *jobs;
    jm_status_t status = jm_jobs_open(jm, 0, is_own ? group : NULL, &jobs);
    json_t *shown = json_array();
    json_int_t found = 0;
    const jm_listed_t *page;
    size_t count;

    while (!status && !(status = jm_jobs_next(jobs, &page, &count)) && count)
        for (const jm_listed_t *job = page; job < page + count; job++)
            if (strcmp(job->group, group) == 0 && strcmp(job->user, user) == 0 &&
                found++ < FLOW_JOBS_SHOWN)
                json_array_append_new(shown, listed_json(jobs, job));
    jm_jobs_close(jobs);
    return result_give(status, json_pack("{so sI}", "jobs", shown, "count", found), flow);
}
