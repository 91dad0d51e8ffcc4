/* jm dcr. */
#include "client/cli/commands/dcr.h"

#include "client/cli/command_table.h"
#include "client/cli/commands/follow.h"
#include "client/cli/commands/job_input.h"
#include "client/cli/output/job_summary.h"
#include "client/cli/output/progress.h"

#include <limits.h>
#include <stdlib.h>

#define CAUSES_SAID 5

jm_scripts_t dcr_scripts(invocation_t *invocation)
{
    return (jm_scripts_t){job_input_flags(invocation, WORDS("profile", "submit")),
                          realpath("/proc/self/exe", arena_alloc(&invocation->arena, PATH_MAX))};
}

/* Shows the progress of the pieces until reduce has ended. Gives the job that failed, or 0. */
static jm_job_t pieces_watch(const follow_t *follow, const jm_dcr_jobs_t *jobs)
{
    jm_t *jm = follow->invocation->jm;
    progress_t progress =
        progress_begin(jobs->compute, !invocation_flag(follow->invocation, "quiet"));
    jm_job_t failed = 0;
    jm_progress_t now = {0};
    jm_status_t status;

    while ((status = jm_wait(jm, jobs->reduce, progress_patience(&progress), NULL)) == JM_TIMEOUT &&
           !console_interrupted()) {
        jm_wait(jm, jobs->compute, 0, &now); /* a silent manager leaves the last counts */
        progress_update(&progress, &now);
    }
    if (status == JM_OK)
        status = jm_dcr_wait(jm, jobs, 0, &failed);
    if (console_interrupted())
        follow_abandon(follow, "interrupted");
    must(status);
    console_hide_status();
    return failed;
}

static void say_causes(invocation_t *invocation, jm_job_t job)
{
    jm_job_report_t *report = report_get_job(invocation->jm, job);
    size_t said = 0;

    for (size_t i = 0; i < report->cause_count; i++)
        if (report->causes[i].reason != JM_CANCELLED && said++ < CAUSES_SAID)
            console_say("%s", job_summary_cause(&invocation->arena, &report->causes[i]));
    if (said == 0)
        console_say("%s", job_summary_counts(&invocation->arena, &report->progress));
    jm_report_free(report);
}

int dcr_follow(invocation_t *invocation, const jm_dcr_jobs_t *jobs)
{
    const jm_job_t all[] = {jobs->compute, jobs->decompose, jobs->reduce};
    follow_t follow = {invocation, all, COUNT_OF(all),
                       .resume = arena_format(&invocation->arena,
                                              "jm retry %" PRIu64 " %" PRIu64 " %" PRIu64
                                              " && jm output %" PRIu64 " --follow",
                                              all[0], all[1], all[2], all[2])};
    jm_job_t failed = pieces_watch(&follow, jobs);

    if (failed) {
        console_set_context(failed == jobs->decompose ? "decompose"
                            : failed == jobs->compute ? "compute"
                                                      : "reduce");
        say_causes(invocation, failed);
        console_set_context(NULL);
        console_fail(JM_FAILED, "there is no answer; '%s' goes on from here", follow.resume);
    }
    for (size_t i = 0; i + 1 < COUNT_OF(all); i++) {
        must(jm_fetch(invocation->jm, all[i], ".", NULL));
        jm_control(invocation->jm, all[i], JM_DELIVERED, NULL);
    }
    return follow_job(&follow, jobs->reduce);
}

static int run_dcr(invocation_t *invocation)
{
    if (invocation_flag(invocation, "stage"))
        return dcr_stage_run(invocation);

    jm_scripts_t scripts = dcr_scripts(invocation);
    jm_dcr_jobs_t jobs;

    console_catch_interrupts();
    job_input_must(invocation->command,
                   jm_dcr_submit_scripts(invocation_connect(invocation, 0), &scripts, &jobs));
    if (!invocation_flag(invocation, "submit"))
        return dcr_follow(invocation, &jobs);
    console_print("%" PRIu64, jobs.reduce);
    return JM_OK;
}

const command_t DCR_COMMAND = {
    .name = "dcr",
    .operands = "--decompose SCRIPT --compute SCRIPT --reduce SCRIPT",
    .summary = "Cut work into pieces, compute each, and fold the results",
    .details = "All three scripts run on the cluster, at the same time. Each line from decompose "
               "is a task of compute. Reduce reads their output in the order of the pieces, and "
               "what it prints is the answer. Each piece counts once through any crash, provided "
               "that decompose prints the same lines whenever it is run.\n"
               "Job options are for compute. Files, variables, --on, --after and --group are for "
               "all three.",
    .examples = WORDS("jm dcr --attach books --decompose 'ls books' --compute 'wc -w < books/{}' "
                      "--reduce 'paste -sd+ | bc'"),
    .flags = FLAGS(DCR_FLAGS,
                   {.name = "submit", .help = "do not wait: print the id of the job that reduces"},
                   {.name = "stage", .help = "be the decompose or reduce task; workers use this"}),
    .makes_job = true,
    .run = run_dcr,
};
