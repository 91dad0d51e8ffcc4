/* Which waiting tasks an allocation could run, and how many allocations they would fill. */
#include "client/cli/burst/burst.h"
#include "common/base/clock.h"
#include "common/base/limits.h"

#include <math.h>
#include <string.h>

/* A job that an idle worker leaves waiting for this long has a reason that more would not cure. */
#define SPURNED_AFTER (3 * SECOND)
/* But reasons pass, so it is tried again after this many times --idle-exit. */
#define SPURNED_IDLE_TIMES 10
/* Later ones are weighed as they move up the queue. */
#define JOBS_WEIGHED 5000

static uint64_t tasks_in(const json_t *job, const char *state)
{
    return report_count(json_object_get(job, "tasks"), state);
}

static double tasks_at_once(const batch_shape_t *shape, const json_t *options)
{
    double count = floor(shape->cpus / MAX(report_number(options, "cpus"), 1));
    double memory = report_number(options, "memory"), gpus = report_number(options, "gpus");

    if (memory > 0 && shape->memory)
        count = MIN(count, floor((double)shape->memory / memory));
    if (gpus > 0 && !report_flag(options, "gpu_optional"))
        count = MIN(count, floor(shape->gpus / gpus));
    return count;
}

/* NULL if its tasks suit an allocation. */
static const char *misfit(const burst_terms_t *terms, const json_t *job, const json_t *options)
{
    const char *on = report_text(options, "on");
    double task_time = report_number(job, "task_time") ?: report_number(options, "expect");
    bool wants_gpu = report_number(options, "gpus") > 0 || report_count(options, "gpu_memory") ||
                     report_flag(options, "gpu_optional");
    double at_once = tasks_at_once(&terms->shape, options);

    if (*on && strcmp(on, terms->scheduler) != 0 && strcmp(on, terms->label ?: "") != 0)
        return "its --on names other workers";
    if (at_once < 1)
        return "a task asks for more than an allocation's --cpus, --memory or --gpus";
    if (terms->shape.gpus && !wants_gpu)
        return "its tasks ask for no GPU, and these allocations have some";
    if (task_time * SECOND > (double)terms->worker_time)
        return "a task takes longer than an allocation's --time";
    if (report_number(options, "together_min") > at_once * terms->most)
        return "its tasks run together, on more slots than --max-allocations would have";
    return NULL;
}

static const char *id_key(arena_t *arena, const json_t *id)
{
    return arena_format(arena, "%" JSON_INTEGER_FORMAT, json_integer_value(id));
}

/* Of those that wait, how many might start now. `unended` has the jobs by id. */
static uint64_t tasks_ready(arena_t *arena, const json_t *job, const json_t *options,
                            const json_t *unended)
{
    uint64_t running = tasks_in(job, "running"), started = running + report_tasks_ended(job);
    uint64_t ready = tasks_in(job, "waiting"), cap = report_count(options, "max_workers");
    const json_t *id;
    size_t i;

    for (const char *const *gate = WORDS("after", "after_end", "after_each"); *gate; gate++)
        json_array_foreach (json_object_get(job, *gate), i, id) {
            const json_t *earlier = json_object_get(unended, id_key(arena, id));
            uint64_t freed = strcmp(*gate, "after_each") == 0 ? report_tasks_ended(earlier) : 0;

            if (earlier)
                ready = MIN(ready, freed - MIN(freed, started));
        }
    return cap ? MIN(ready, cap - MIN(cap, running)) : ready;
}

static void memo_put(json_t *memo, const char *key, int64_t number)
{
    json_object_set_new(memo, key, json_integer(number));
}

static json_t *job_details(jm_t *jm, const json_t *job)
{
    char *text = NULL;

    return jm_report_job(jm, report_count(job, "id"), &text) == JM_OK ? report_parse(text) : NULL;
}

static void job_pass_over(json_t *memo, const json_t *job, const char *why)
{
    if (!report_is(memo, "said", why))
        console_say("no allocation is asked for job %" PRIu64 ": %s", report_count(job, "id"), why);
    json_object_set_new(memo, "said", json_string(why));
}

/* Whether an idle worker of ours has left it waiting, and no task of it has ended since. */
static bool job_is_spurned(json_t *memo, const burst_terms_t *terms, const json_t *job,
                           bool has_idler)
{
    int64_t now = clock_steady(), since = (int64_t)report_count(memo, "idler_since");

    if (report_tasks_ended(job) != report_count(memo, "ended")) {
        memo_put(memo, "ended", (int64_t)report_tasks_ended(job));
        memo_put(memo, "spurned_until", since = 0);
    }
    memo_put(memo, "idler_since", has_idler ? since ?: now : 0);
    if (has_idler && since && now - since >= MIN(SPURNED_AFTER, terms->idle_exit / 2))
        memo_put(memo, "spurned_until", now + SPURNED_IDLE_TIMES * terms->idle_exit);
    return now < (int64_t)report_count(memo, "spurned_until");
}

typedef struct {
    jm_t *jm;
    const burst_terms_t *terms;
    arena_t arena;
    json_t *unended;
    bool is_paused, has_idler, any_fits;
} survey_t;

/* In allocations. */
static double job_demand(survey_t *survey, const json_t *job, json_t *memo)
{
    if (!json_object_get(memo, "options")) {
        json_t *details = job_details(survey->jm, job);

        json_object_set(memo, "options", json_object_get(details, "options"));
        json_decref(details);
    }
    const json_t *options = json_object_get(memo, "options");
    const char *why = misfit(survey->terms, job, options);

    if (why) {
        job_pass_over(memo, job, why);
        return 0;
    }
    uint64_t ready = tasks_ready(&survey->arena, job, options, survey->unended);
    bool gathers = report_count(options, "together_min"); /* it leaves workers idle meanwhile */

    survey->any_fits = true;
    if (!options || !ready || survey->is_paused || report_is(job, "state", "pending")) {
        json_object_del(memo, "idler_since");
        return 0;
    }
    if (!gathers && job_is_spurned(memo, survey->terms, job, survey->has_idler)) {
        job_pass_over(memo, job, "an idle worker was given none of its tasks, and 'jm why' tells");
        return 0;
    }
    return (double)ready / tasks_at_once(&survey->terms->shape, options);
}

jm_status_t demand_list_jobs(jm_t *jm, const char *user, json_t *own)
{
    const jm_listed_t *page;
    size_t count = 1;
    jm_jobs_t *jobs;
    jm_status_t status = jm_jobs_open(jm, JM_JOBS_UNENDED, NULL, &jobs);

    while (status == JM_OK && count > 0 && json_array_size(own) < JOBS_WEIGHED) {
        status = jm_jobs_next(jobs, &page, &count);
        for (size_t i = 0; status == JM_OK && i < count; i++)
            if (strcmp(page[i].user, user) == 0)
                json_array_append_new(own, report_parse(mem_string(jm_jobs_json(jobs, &page[i]))));
    }
    jm_jobs_close(jobs);
    return status;
}

uint32_t demand_measure(demand_t *self, jm_t *jm, const burst_terms_t *terms, const json_t *jobs,
                        const json_t *cluster, bool has_idler)
{
    survey_t survey = {.jm = jm,
                       .terms = terms,
                       .unended = json_object(),
                       .is_paused = report_flag(cluster, "paused"),
                       .has_idler = has_idler,
                       .any_fits = json_array_size(jobs) >= JOBS_WEIGHED};
    json_t *memos = json_object(), *job;
    double wanted = 0;
    const char *key;
    size_t i;

    json_array_foreach (jobs, i, job)
        json_object_set(survey.unended, id_key(&survey.arena, json_object_get(job, "id")), job);
    json_object_foreach (survey.unended, key, job) {
        json_t *memo = json_incref(json_object_get(self->jobs, key)) ?: json_object();

        json_object_set_new(memos, key, memo);
        if (wanted < terms->most)
            wanted += job_demand(&survey, job, memo);
    }
    json_decref(self->jobs);
    *self = (demand_t){.jobs = memos, .any_fits = survey.any_fits};
    json_decref(survey.unended);
    arena_clear(&survey.arena);
    /* Less a little, since fractions that make a whole may add up to just above it. */
    return (uint32_t)MIN(ceil(MAX(wanted - 1e-9, 0)), terms->most);
}
