/* Decompose-compute-reduce as a client sees it: an open job, the job that feeds it, and the job
 * that reads it. */
#include "client/lib/runner/dcr.h"

#include "client/lib/submit/spec.h"
#include "client/lib/submit/submit.h"
#include "common/base/text.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_BACKLOG 10000U
#define REPEAT_PAUSE (200 * MILLISECOND)

typedef struct {
    jm_t *jm;
    const jm_spec_t *given;
    const jm_dcr_t *dcr;
    jm_dcr_jobs_t *jobs;
    const char *name, *group;
    arena_t arena;
} making_t;

uint64_t dcr_told(const char *variable)
{
    return strtoull(getenv(variable) ?: "0", NULL, 10);
}

jm_dcr_stage_t jm_dcr_stage(void)
{
    return (jm_dcr_stage_t)MIN(dcr_told(DCR_STAGE), JM_DCR_REDUCE);
}

bool dcr_connect(jm_dcr_stage_t stage, jm_t **jm)
{
    if (jm_dcr_stage() != stage)
        return error_set(FAULT_INPUT, "this is not a %s task",
                         stage == JM_DCR_REDUCE ? "reduce" : "decompose");
    return jm_connect_as_task(jm, NULL, NULL) == JM_OK;
}

bool dcr_must_repeat(jm_status_t status)
{
    bool is_away = status == JM_REFUSED && strcmp(jm_error_cause(), "unreachable") == 0;

    if (is_away)
        usleep(REPEAT_PAUSE);
    return is_away;
}

static const char *const SHARED[] = {
    "attach",      "scratch",     "in-place",    "path",      "env",  "on",
    "priority",    "group-slots", "after",       "after-end", "seed", "hold",
    "job-timeout", "exclude",     "environment", "software",  NULL};

static bool option_set(jm_spec_t *spec, const char *name, const char *value)
{
    return jm_spec_set(spec, name, value) == JM_OK;
}

static bool tell(making_t *self, jm_spec_t *spec, const char *variable, uint64_t value)
{
    return option_set(spec, "env", arena_format(&self->arena, "%s=%" PRIu64, variable, value));
}

/* What the three have in common. `suffix` follows the name. */
static bool spec_derive(making_t *self, jm_spec_t *spec, const char *suffix, bool computes)
{
    const jm_spec_t *given = self->given;

    for (const choice_t *choice = given->choices.at;
         choice < given->choices.at + given->choices.count; choice++)
        if ((computes || text_is_among(choice->option->name, SHARED)) &&
            !option_set(spec, choice->option->name, choice->value))
            return false;
    for (size_t i = 0; i < given->argv.count; i++)
        VECTOR_PUSH(spec->argv, given->argv.at[i]);
    for (size_t i = 0; i < given->code.count; i++)
        VECTOR_PUSH(spec->code, given->code.at[i]);
    spec->function = given->function;
    spec->has_kind = given->has_kind;
    spec->kind = given->kind;
    if (given->has_job_data)
        jm_spec_job_data(spec, given->job_data.at, given->job_data.count);
    return option_set(spec, "group", self->group) &&
           option_set(spec, "name", arena_format(&self->arena, "%s%s", self->name, suffix));
}

static bool compute_submit(making_t *self)
{
    jm_spec_t *spec = jm_spec_new();
    bool submitted =
        spec_derive(self, spec, ".compute", true) &&
        (spec->function || jm_spec_columns(spec, (const char *const[]){""}, 1) == JM_OK) &&
        submit_job(self->jm, spec, (shape_t){.open = true}, &self->jobs->compute);

    jm_spec_free(spec);
    return submitted;
}

static bool item_submit(making_t *self, const jm_spec_t *spec, jm_job_t *job)
{
    jm_feed_t *feed = NULL;
    bool submitted = jm_feed_open(self->jm, spec, 0, &feed) == JM_OK &&
                     jm_feed_add(feed, &self->dcr->item, 1) == JM_OK &&
                     jm_feed_finish(feed) == JM_OK;

    *job = submitted ? jm_feed_job(feed) : 0;
    jm_feed_close(feed);
    return submitted;
}

static bool stage_submit(making_t *self, jm_dcr_stage_t stage, jm_job_t *job)
{
    jm_spec_t *spec = jm_spec_new();
    bool decomposes = stage == JM_DCR_DECOMPOSE;

    jm_spec_slotless(spec);
    jm_spec_feeds(spec, decomposes ? self->jobs->compute : 0);

    bool submitted = spec_derive(self, spec, decomposes ? ".decompose" : "", false) &&
                     tell(self, spec, DCR_STAGE, stage) &&
                     tell(self, spec, DCR_DECOMPOSE, self->jobs->decompose) &&
                     tell(self, spec, DCR_COMPUTE, self->jobs->compute) &&
                     tell(self, spec, DCR_STREAM, spec->function ? JM_VALUE : JM_STDOUT) &&
                     tell(self, spec, DCR_BACKLOG, self->dcr->backlog ?: DEFAULT_BACKLOG) &&
                     tell(self, spec, DCR_COMMUTATIVE, self->dcr->commutative) &&
                     (spec->function ? item_submit(self, spec, job)
                                     : jm_spec_command(spec, self->dcr->command) == JM_OK &&
                                           jm_submit(self->jm, spec, job) == JM_OK);

    jm_spec_free(spec);
    return submitted;
}

static bool given_check(const jm_spec_t *given, const jm_dcr_t *dcr)
{
    const draft_t *own = &given->trial;

    if (own->axes.count || given->columns.count || own->after_each.count ||
        own->options.together_min)
        return error_set(FAULT_INPUT, "the pieces make the tasks, so there can be no --array, "
                                      "--grid, --after-each or --together");
    return given->function || dcr->command ||
           error_set(FAULT_INPUT, "there is no command to decompose and reduce with");
}

static void jobs_remove(jm_t *jm, jm_dcr_jobs_t *jobs)
{
    error_state_t before = *error_state();

    if (jobs->decompose)
        jm_control(jm, jobs->decompose, JM_DESTROY, NULL);
    if (jobs->compute)
        jm_control(jm, jobs->compute, JM_DESTROY, NULL);
    *jobs = (jm_dcr_jobs_t){0};
    *error_state() = before;
}

jm_status_t jm_dcr_submit(jm_t *jm, const jm_spec_t *compute, const jm_dcr_t *dcr,
                          jm_dcr_jobs_t *jobs)
{
    const Pb__JobOptions *options = &compute->trial.options;
    making_t self = {jm, compute, dcr, jobs, .name = *options->name ? options->name : "dcr"};

    *jobs = (jm_dcr_jobs_t){0};
    /* A task's credential reaches the jobs of its group. */
    self.group = *options->group
                     ? options->group
                     : arena_format(&self.arena, "%s-%08x", self.name, randombytes_random());

    bool submitted = given_check(compute, dcr) && compute_submit(&self) &&
                     stage_submit(&self, JM_DCR_DECOMPOSE, &jobs->decompose) &&
                     stage_submit(&self, JM_DCR_REDUCE, &jobs->reduce);

    if (!submitted)
        jobs_remove(jm, jobs);
    arena_clear(&self.arena);
    return error_status(submitted);
}

jm_status_t jm_dcr_wait(jm_t *jm, const jm_dcr_jobs_t *jobs, double timeout, jm_job_t *failed)
{
    const jm_job_t others[] = {jobs->compute, jobs->decompose};
    jm_progress_t now;
    jm_status_t status = jm_wait(jm, jobs->reduce, timeout, &now);

    *failed = status == JM_OK && now.state != JM_JOB_FINISHED ? jobs->reduce : 0;
    /* Decompose goes first, since it would fail if the job that it feeds were stopped. */
    for (size_t i = COUNT_OF(others); status == JM_OK && i-- > 0;) {
        if ((status = jm_control(jm, others[i], JM_CANCEL, NULL)) == JM_OK)
            status = jm_wait(jm, others[i], JM_FOREVER, &now);
        if (status == JM_OK && *failed == jobs->reduce && now.failed)
            *failed = others[i];
    }
    return status;
}
