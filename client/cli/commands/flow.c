/* jm flow. A flow is a job for each step, in one group; the manager does the rest. */
#include "client/cli/command_table.h"
#include "client/cli/commands/follow.h"
#include "client/cli/commands/job_input.h"
#include "client/cli/output/job_summary.h"
#include "common/base/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    RUN,
    CHECK,
    SUBMIT,
    WAIT,
    RETRY,
    CANCEL
};

static void flow_submit(invocation_t *invocation, jm_flow_t *flow)
{
    must(jm_flow_prepare(invocation_connect(invocation, 0), flow));
    console_catch_interrupts();

    jm_status_t status = jm_flow_submit(invocation->jm, flow);

    if (jm_flow_remains(flow)) {
        console_say("%s", jm_error());
        console_fail(status == JM_INTERRUPTED ? JM_FAILED : status, "%s", jm_flow_remains(flow));
    }
    must(status);
}

static void say_troubles(invocation_t *invocation, jm_job_t job, const jm_progress_t *now)
{
    jm_job_report_t *report = report_get_job(invocation->jm, job);

    console_set_context(report->name);
    if (now->skipped == now->total)
        console_say("skipped");
    else
        job_summary_verdict(invocation->jm, job, now);
    console_set_context(NULL);
    jm_report_free(report);
}

static int jobs_follow(invocation_t *invocation, const char *group, const jm_job_t *jobs,
                       size_t count)
{
    follow_t follow = {invocation,
                       jobs,
                       count,
                       .resume = arena_format(&invocation->arena, "jm flow retry %s",
                                              text_quoted(&invocation->arena, group)),
                       .only_watches = invocation->action == WAIT,
                       .lookahead = jm_lookahead_new(invocation->jm, jobs, count)};
    size_t unfinished = 0;

    console_catch_interrupts();
    for (size_t i = 0; i < count; i++) {
        if (follow_job(&follow, jobs[i]) != JM_OK) {
            say_troubles(invocation, jobs[i], &follow.now);
            unfinished++;
        }
    }
    jm_lookahead_free(follow.lookahead);
    if (unfinished)
        console_say("%zu of %zu step%s did not finish; '%s' goes on from there", unfinished, count,
                    plural(count), follow.resume);
    return unfinished ? JM_FAILED : JM_OK;
}

static int flow_start(invocation_t *invocation, jm_flow_t *flow, size_t count)
{
    jm_job_t *jobs = arena_alloc(&invocation->arena, count * sizeof *jobs);

    flow_submit(invocation, flow);
    if (invocation->action == SUBMIT) {
        console_print("%s", jm_flow_group(flow));
        return JM_OK;
    }
    for (size_t i = 0; i < count; i++)
        jobs[i] = jm_flow_step(flow, i)->job;
    return jobs_follow(invocation, jm_flow_group(flow), jobs, count);
}

static int run_file(invocation_t *invocation)
{
    bool is_dry_run = invocation_flag(invocation, "dry-run");
    int status = JM_OK;
    uint64_t tasks = 0;
    size_t count = 0;
    jm_flow_t *flow;

    job_input_must(invocation->command,
                   jm_flow_open(invocation->operands.at[1], &CONSOLE_HOOKS, &flow));
    for (const jm_step_t *step; (step = jm_flow_step(flow, count)); count++) {
        tasks += step->outline.tasks;
        /* One step that asks for it is enough, since the others cannot do without that one. */
        is_dry_run |= step->outline.dry_run;
    }
    if (invocation->action == CHECK)
        console_print("%zu step%s, %" PRIu64 " task%s", count, plural(count), tasks, plural(tasks));
    else if (is_dry_run)
        job_input_show_flow(invocation, flow);
    else
        status = flow_start(invocation, flow, count);
    jm_flow_close(flow);
    return status;
}

static int run_group(invocation_t *invocation)
{
    const char *group = invocation->operands.at[1];
    int status = JM_OK;
    jm_job_t *jobs;
    size_t count;

    must(jm_flow_find(invocation_connect(invocation, 0), group, &jobs, &count));
    if (invocation->action == RETRY) {
        job_input_revise(invocation, jobs, count);
        must(jm_flow_retry(invocation->jm, jobs, count));
    }
    if (invocation->action == CANCEL)
        follow_cancel_all(&(follow_t){invocation, jobs, count, .resume = NULL});
    else
        status = jobs_follow(invocation, group, jobs, count);
    free(jobs);
    return status;
}

static int run_flow(invocation_t *invocation)
{
    if (invocation->action > SUBMIT && invocation_flag(invocation, "dry-run"))
        invocation_refuse(invocation, "--dry-run is for 'run' and 'submit'");
    for (size_t i = 0; invocation->action != RETRY && i < invocation->flags.count; i++)
        if (invocation->flags.at[i].is_job_option ||
            strcmp(invocation->flags.at[i].flag->name, "refresh") == 0)
            invocation_refuse(invocation, "--%s is for 'retry'",
                              invocation->flags.at[i].flag->name);
    return invocation->action <= SUBMIT ? run_file(invocation) : run_group(invocation);
}

const command_t FLOW_COMMAND = {
    .name = "flow",
    .operands = "run|check|submit FILE, or wait|retry|cancel FLOW",
    .summary = "Run steps that depend on each other, from a file",
    .details =
        "A flow file has steps = { NAME = { command = \"SCRIPT\"; after = [\"OTHER\"]; }; }; A "
        "command is a script, or a list of arguments. A step may also have after_each, after_end, "
        "items, and the options of 'jm submit', such as array = \"1-10\"; An option before the "
        "steps is for all of them.\n"
        "run writes each step's output and brings its result files home; Ctrl-C cancels the flow. "
        "check only reads the file. submit prints the name by which wait, retry and cancel know "
        "this run. Ctrl-C in wait leaves the flow running. retry runs what failed, was cancelled, "
        "held or skipped, and then waits; its --refresh and job options are as in 'jm retry', for "
        "each step that has not finished.",
    .examples =
        WORDS("jm flow check analysis.flow", "jm plan analysis.flow", "jm flow run analysis.flow",
              "flow=$(jm flow submit analysis.flow) && jm flow wait $flow"),
    .actions = WORDS("run", "check", "submit", "wait", "retry", "cancel"),
    .flags = FLAGS({.name = "quiet", .help = "show no progress"},
                   {.name = "dry-run",
                    .help = "print the tasks' commands and what would travel; submit nothing"},
                   REFRESH_FLAG),
    .revises_job = true,
    .least = 2,
    .most = 2,
    .run = run_flow,
};
