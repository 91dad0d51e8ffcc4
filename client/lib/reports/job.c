#include "client/lib/reports/job.h"

#include "client/lib/connection/job.h"
#include "client/lib/connection/reuse_notes.h"
#include "client/lib/reports/job_json.h"
#include "common/base/limits.h"

#include <string.h>

#define REUSE_NOTES_SHOWN 20

jm_job_report_t job_report_borrow(const Pb__JobInfo *info)
{
    static const Pb__JobOptions blank = PB__JOB_OPTIONS__INIT;
    const Pb__JobOptions *options = info->options ?: &blank;

    return (jm_job_report_t){
        .id = info->id,
        .name = options->name,
        .user = info->user,
        .group = options->group,
        .progress = job_progress(info),
        .open = info->open,
        .submitted_at = report_seconds(info->submitted_at),
        .started_at = report_seconds(info->started_at),
        .ended_at = report_seconds(info->ended_at),
        .stopped_by = info->stopped_by,
        .warning = info->warning,
        .priority = options->priority,
        .messages = info->messages,
        .disk = info->disk,
        .after = {options->after, options->n_after},
        .after_each = {options->after_each, options->n_after_each},
        .after_end = {options->after_end, options->n_after_end},
        .feeds = options->feeds,
        .directory = "",
        .options = {.on = "", .prefer = "", .architecture = ""},
    };
}

jm_listed_t job_listed(const Pb__JobInfo *info)
{
    jm_job_report_t job = job_report_borrow(info);

    return (jm_listed_t){job.id,           job.name,       job.user,     job.group,
                         job.submitted_at, job.started_at, job.ended_at, job.progress};
}

static jm_job_options_t options_of(arena_t *arena, const Pb__JobSpec *spec,
                                   const Pb__JobOptions *options)
{
    static const Pb__Needs blank = PB__NEEDS__INIT;
    const Pb__Needs *needs = options->needs ?: &blank;

    return (jm_job_options_t){
        .retries = options->retries,
        .max_fails = options->max_fails,
        .max_workers = options->max_workers,
        .together_min = options->together_min,
        .together_max = options->together_max,
        .per_machine = options->per_machine,
        .mpi = spec->mpi,
        .weight = MAX(options->weight, 1),
        .group_slots = options->group_slots,
        .timeout = report_seconds(spec->timeout),
        .job_timeout = report_seconds(options->job_timeout),
        .expect = report_seconds(options->expected_time),
        .on = report_text(arena, options->on),
        .prefer = report_text(arena, options->prefer),
        .at_most_once = options->at_most_once,
        .speculate = options->speculate,
        .shell = spec->shell,
        .function = spec->function,
        .restart_worker = spec->restart_worker,
        .temporary = options->temporary,
        .reuse = options->reuse,
        .mail = options->mail,
        .results = report_texts(arena, spec->results, spec->n_results),
        .checkpoint = report_texts(arena, spec->checkpoint, spec->n_checkpoint),
        .checkpoint_every = report_seconds(spec->checkpoint_every),
        .path = report_texts(arena, spec->paths, spec->n_paths),
        .cpus = MAX(needs->cpus, 1),
        .memory = needs->memory,
        .gpu_memory = needs->gpu_memory,
        .gpus = (double)needs->gpu_shares / GPU_SHARES,
        .gpu_optional = needs->gpu_optional,
        .slotless = needs->slotless,
        .resources = report_resources(arena, needs->resources, needs->n_resources),
        .architecture = report_text(arena, needs->architecture),
    };
}

static jm_cause_t cause_of(arena_t *arena, const Pb__Cause *cause)
{
    jm_reason_t reason = (jm_reason_t)cause->reason;

    return (jm_cause_t){.reason = reason,
                        .code = (int)cause->code,
                        .text = report_text(arena, jm_reason_text(reason, (int)cause->code)),
                        .count = cause->count,
                        .example_task = cause->example_task,
                        .example = report_text(arena, cause->example)};
}

static jm_texts_t reuse_notes_of(arena_t *arena, const Pb__JobInfo *info)
{
    char *texts[REUSE_NOTES_SHOWN];
    size_t count = 0;

    for (size_t i = 0; i < info->n_reuse_notes && count < REUSE_NOTES_SHOWN; i++)
        if (!info->reuse_notes[i]->from_job)
            texts[count++] =
                arena_format(arena, "%s: %s", reuse_note_tasks(arena, info->reuse_notes[i]),
                             info->reuse_notes[i]->why);
    return report_texts(arena, texts, count);
}

static void details_add(jm_job_report_t *job, const Pb__JobInfo *info)
{
    arena_t *arena = report_arena(job);
    jm_cause_t *causes = arena_alloc(arena, info->n_causes * sizeof *causes);
    jm_set_aside_t *set_aside = arena_alloc(arena, info->n_set_aside * sizeof *set_aside);

    for (size_t i = 0; i < info->n_causes; i++)
        causes[i] = cause_of(arena, info->causes[i]);
    for (size_t i = 0; i < info->n_set_aside; i++)
        set_aside[i] = (jm_set_aside_t){report_text(arena, info->set_aside[i]->worker),
                                        report_text(arena, info->set_aside[i]->why)};
    job->has_details = true;
    job->command = report_texts(arena, info->spec->argv, info->spec->n_argv);
    job->directory = report_text(arena, info->spec->directory);
    job->shipped = info->spec->shipped;
    job->options = options_of(arena, info->spec, info->options);
    job->waits_for = report_texts(arena, info->waits_for, info->n_waits_for);
    job->not_reused = reuse_notes_of(arena, info);
    job->causes = causes;
    job->cause_count = info->n_causes;
    job->set_aside = set_aside;
    job->set_aside_count = info->n_set_aside;
}

jm_job_report_t *job_report_new(const Pb__JobInfo *info)
{
    jm_job_report_t *job = report_new(sizeof *job, job_json);
    const char **texts[] = {&job->name, &job->user, &job->group, &job->stopped_by, &job->warning};
    jm_job_ids_t *lists[] = {&job->after, &job->after_each, &job->after_end};
    arena_t *arena = report_arena(job);

    *job = job_report_borrow(info);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = report_text(arena, *texts[i]);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        lists[i]->at = arena_copy(arena, lists[i]->at, lists[i]->count * sizeof(jm_job_t));
    if (info->spec && info->options)
        details_add(job, info);
    return job;
}

static const Pb__JobInfo *job_describe_public(jm_t *jm, call_t *call, jm_job_t job)
{
    Pb__Describe *describe = CALL_BEGIN(call, DESCRIBE);

    describe->job = job;
    return CALL_RUN(jm, call, JOB);
}

jm_status_t jm_get_job_report(jm_t *jm, jm_job_t job, jm_job_report_t **report)
{
    call_t call = {0};
    const Pb__JobInfo *info = job_describe(jm, &call, job, true);

    if (!info && strcmp(jm_error_cause(), "forbidden") == 0)
        info = job_describe_public(jm, &call, job);
    *report = info ? job_report_new(info) : NULL;
    call_clear(&call);
    return error_status(*report);
}

jm_status_t jm_report_job(jm_t *jm, jm_job_t job, char **json)
{
    jm_job_report_t *report;

    jm_get_job_report(jm, job, &report);
    return report_deliver(report, json);
}
