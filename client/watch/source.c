#include "client/watch/source.h"

#include "common/base/clock.h"
#include "common/base/limits.h"

#include <stdlib.h>
#include <string.h>

#define PATIENCE (4 * SECOND)
#define LISTING_PATIENCE (30 * SECOND)
/* Listing more than a few jobs may take one part in this many of the time. */
#define LISTING_SHARE 10
#define FEW_JOBS 1000

static bool is_out_of_patience(void *context)
{
    const source_t *self = context;

    return console_interrupted() || clock_steady() > self->deadline;
}

void source_open(source_t *self, invocation_t *invocation)
{
    *self = (source_t){0};
    jm_report_free(report_get_cluster(invocation_connect(invocation, 0), false));
    /* That started a personal cluster. Watching must not undo a later 'jm local stop'. */
    must(jm_connect(invocation_flag(invocation, "profile"), JM_NO_START, &self->jm));
    jm_set_hooks(self->jm, &(jm_hooks_t){.interrupted = is_out_of_patience, .context = self});
    console_catch_interrupts();
}

void source_close(source_t *self)
{
    survey_clear(&self->survey);
    jm_disconnect(self->jm);
}

jm_t *source_jm(source_t *self)
{
    self->deadline = clock_steady() + PATIENCE;
    return self->jm;
}

bool source_check(source_t *self, jm_status_t status)
{
    self->is_cut_off = false;
    if (status == JM_OK)
        return true;
    if (status == JM_INTERRUPTED || status == JM_TIMEOUT) {
        self->is_cut_off = true;
        return fault_set(&self->fault, FAULT_MANAGER, "the manager does not answer");
    }
    self->is_cut_off = strcmp(jm_error_cause(), "unreachable") == 0;
    return fault_set(&self->fault, (fault_kind_t)status, "%s", jm_error());
}

jm_cluster_report_t *source_cluster(source_t *self, bool details)
{
    jm_cluster_report_t *report;

    source_check(self, jm_get_cluster_report(source_jm(self), details, &report));
    return report;
}

jm_usage_report_t *source_usage(source_t *self)
{
    jm_usage_report_t *report;

    source_check(self, jm_get_usage_report(source_jm(self), &report));
    return report;
}

jm_job_report_t *source_job(source_t *self, jm_job_t job)
{
    jm_job_report_t *report;

    source_check(self, jm_get_job_report(source_jm(self), job, &report));
    return report;
}

jm_task_report_t *source_task(source_t *self, jm_job_t job, uint32_t task)
{
    jm_task_report_t *report;

    source_check(self, jm_get_task_report(source_jm(self), job, task, &report));
    return report;
}

jm_t *source_jm_for_listing(source_t *self)
{
    self->deadline = clock_steady() + LISTING_PATIENCE;
    return self->jm;
}

const survey_t *source_survey(source_t *self, size_t shown)
{
    int64_t began = clock_steady();
    survey_t fresh;

    if (began < self->survey_again_at)
        return &self->survey;
    if (!source_check(self, survey_take(source_jm_for_listing(self), shown, &fresh)))
        return NULL;
    survey_clear(&self->survey);
    self->survey = fresh;
    if (survey_total(fresh.all.jobs) > FEW_JOBS)
        self->survey_again_at = began + LISTING_SHARE * (clock_steady() - began);
    return &self->survey;
}

static const char *job_control(source_t *self, arena_t *arena, jm_action_t action, const char *done,
                               const char *target)
{
    uint32_t affected = 0;
    uint64_t job;

    self->is_cut_off = false;
    self->survey_again_at = 0;
    if (!units_parse_count(target, 1, INT64_MAX, &job, &self->fault) ||
        !source_check(self, jm_control(source_jm(self), job, action, &affected)))
        return NULL;
    if (action == JM_RETRY)
        return arena_format(arena, "job %s has %u task%s %s", target, affected, plural(affected),
                            done);

    /* The manager takes an order for a job that has ended, and changes nothing. */
    jm_progress_t now = {0};

    jm_wait(source_jm(self), job, 0, &now);
    if (now.ended && !(action == JM_CANCEL && now.state == JM_JOB_CANCELLED))
        return arena_format(arena, "job %s has already %s%s", target,
                            now.state == JM_JOB_CANCELLED ? "been " : "",
                            jm_job_state_name(now.state));
    return arena_format(arena, "job %s %s", target, done);
}

const char *source_act(source_t *self, arena_t *arena, const char *action, const char *target)
{
    static const struct {
        const char *name, *done;
        jm_action_t on_job;
        jm_worker_action_t on_worker;
    } ACTIONS[] = {
        {"cancel", "is cancelled", .on_job = JM_CANCEL},
        {"retry", "queued again", .on_job = JM_RETRY},
        {"hold", "is held", .on_job = JM_HOLD},
        {"release", "is released", .on_job = JM_RELEASE},
        {"promote", "is promoted", .on_job = JM_PROMOTE},
        {"drain", "takes no more tasks", .on_worker = JM_WORKER_DRAIN},
        {"resume", "takes tasks again", .on_worker = JM_WORKER_RESUME},
    };

    for (size_t i = 0; i < COUNT_OF(ACTIONS); i++) {
        if (strcmp(ACTIONS[i].name, action) != 0)
            continue;
        if (ACTIONS[i].on_job)
            return job_control(self, arena, ACTIONS[i].on_job, ACTIONS[i].done, target);
        if (!source_check(self,
                          jm_control_worker(source_jm(self), target, ACTIONS[i].on_worker, false)))
            return NULL;
        return arena_format(arena, "worker %s %s", target, ACTIONS[i].done);
    }
    self->is_cut_off = false;
    fault_record(&self->fault, FAULT_INPUT, "there is no action '%.40s'", action);
    return NULL;
}
