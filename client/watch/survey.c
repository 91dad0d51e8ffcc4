#include "client/watch/survey.h"

#include "client/watch/numbering.h"
#include "common/base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    double ended_at;
    const jm_listed_t *job; /* until its page goes; then it has `report` */
    jm_job_report_t *report;
} ended_t;

typedef struct {
    survey_t *survey;
    size_t shown;
    jm_jobs_t *jobs;
    json_t *user_numbers, *flow_numbers; /* hash tables of places in the survey's lists */
    VECTOR(ended_t) ended;
    bytes_t key;
} pass_t;

static void counts_add(survey_counts_t *counts, const jm_progress_t *job)
{
    counts->jobs[MIN(job->state, SURVEY_STATES - 1)]++;
    for (jm_task_state_t state = 0; state < SURVEY_STATES; state++)
        counts->tasks[state] += report_tasks_in(job, state);
}

uint64_t survey_total(const uint64_t counts[SURVEY_STATES])
{
    uint64_t total = 0;

    for (size_t state = 0; state < SURVEY_STATES; state++)
        total += counts[state];
    return total;
}

uint64_t survey_waiting(const survey_t *survey, const char *user)
{
    for (size_t i = 0; i < survey->users.count; i++)
        if (strcmp(survey->users.at[i].user, user) == 0)
            return survey->users.at[i].waiting;
    return 0;
}

static const char *name_shown(survey_t *survey, const char *name)
{
    return text_to_utf8(&survey->arena, name, strlen(name));
}

static void flow_note(pass_t *self, const jm_listed_t *job)
{
    survey_t *survey = self->survey;

    self->key.count = 0;
    bytes_format(&self->key, "%s\n%s", job->user, job->group);

    size_t number = numbering_get(self->flow_numbers, (const char *)self->key.at);

    if (number == survey->flows.count)
        VECTOR_PUSH(survey->flows, (survey_flow_t){.user = name_shown(survey, job->user),
                                                   .group = name_shown(survey, job->group)});

    survey_flow_t *flow = &survey->flows.at[number];

    flow->ended_at = job->progress.ended ? fmax(flow->ended_at, job->ended_at) : INFINITY;
    counts_add(&flow->counts, &job->progress);
}

static void unended_note(pass_t *self, const jm_listed_t *job)
{
    survey_t *survey = self->survey;
    size_t most = job->progress.state == JM_JOB_RUNNING ? 2 * self->shown : self->shown;
    size_t user = numbering_get(self->user_numbers, job->user);

    if (user == survey->users.count)
        VECTOR_PUSH(survey->users, (survey_user_t){.user = name_shown(survey, job->user)});
    survey->users.at[user].waiting += job->progress.waiting;
    counts_add(&survey->unended, &job->progress);
    if (survey->jobs.count < most)
        VECTOR_PUSH(survey->jobs, jm_jobs_report(self->jobs, job));
}

static int ended_compare(const void *one, const void *other)
{
    double first = ((const ended_t *)one)->ended_at, second = ((const ended_t *)other)->ended_at;

    return (first < second) - (first > second);
}

/* Only those that are among the latest so far are worth a report. */
static void ended_trim(pass_t *self)
{
    if (self->ended.count)
        qsort(self->ended.at, self->ended.count, sizeof *self->ended.at, ended_compare);
    while (self->ended.count > self->shown / 4)
        jm_report_free(self->ended.at[--self->ended.count].report);
    for (size_t i = 0; i < self->ended.count; i++)
        if (!self->ended.at[i].report)
            self->ended.at[i].report = jm_jobs_report(self->jobs, self->ended.at[i].job);
}

static void page_note(pass_t *self, const jm_listed_t *page, size_t count)
{
    for (const jm_listed_t *job = page; job < page + count; job++) {
        counts_add(&self->survey->all, &job->progress);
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
    const survey_flow_t *first = one, *second = other;

    if (first->ended_at != second->ended_at)
        return first->ended_at < second->ended_at ? 1 : -1;
    return strcmp(first->group, second->group) ?: strcmp(first->user, second->user);
}

static void pass_finish(pass_t *self)
{
    survey_t *survey = self->survey;

    survey->unended_count = survey->jobs.count;
    for (size_t i = 0; i < self->ended.count; i++)
        VECTOR_PUSH(survey->jobs, self->ended.at[i].report);
    if (survey->flows.count)
        qsort(survey->flows.at, survey->flows.count, sizeof *survey->flows.at, flow_compare);
    jm_jobs_close(self->jobs);
    json_decref(self->user_numbers);
    json_decref(self->flow_numbers);
    free(self->ended.at);
    free(self->key.at);
}

jm_status_t survey_take(jm_t *jm, size_t shown, survey_t *survey)
{
    pass_t self = {.survey = survey,
                   .shown = shown,
                   .user_numbers = json_object(),
                   .flow_numbers = json_object()};
    jm_status_t status = jm_jobs_open(jm, 0, NULL, &self.jobs);
    const jm_listed_t *page;
    size_t count;

    *survey = (survey_t){0};
    while (!status && !(status = jm_jobs_next(self.jobs, &page, &count)) && count)
        page_note(&self, page, count);
    pass_finish(&self);
    if (status)
        survey_clear(survey);
    return status;
}

void survey_clear(survey_t *survey)
{
    for (size_t i = 0; i < survey->jobs.count; i++)
        jm_report_free(survey->jobs.at[i]);
    free(survey->jobs.at);
    free(survey->users.at);
    free(survey->flows.at);
    arena_clear(&survey->arena);
    *survey = (survey_t){0};
}
