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

static void flow_submit(call_t *call, jm_flow_t *flow)
{
    must(jm_flow_prepare(call_connect(call, 0), flow));
    console_catch_interrupts();

    jm_status_t status = jm_flow_submit(call->jm, flow);

    if (jm_flow_remains(flow)) {
        console_say("%s", jm_error());
        console_fail(status == JM_INTERRUPTED ? JM_FAILED : status, "%s", jm_flow_remains(flow));
    }
    must(status);
}

static void say_troubles(call_t *call, jm_job_t job, const jm_progress_t *now)
{
    jm_job_report_t *report = report_get_job(call->jm, job);

    console_set_context(report->name);
    if (now->skipped == now->total)
        console_say("skipped");
    else
        job_summary_verdict(call->jm, job, now);
    console_set_context(NULL);
    jm_report_free(report);
}

static int jobs_follow(call_t *call, const char *group, const jm_job_t *jobs, size_t count)
{
    follow_t follow = {
        call, jobs, count,
        .resume = arena_format(&call->arena, "jm flow retry %s", text_quoted(&call->arena, group)),
        .only_watches = call->action == WAIT};
    size_t unfinished = 0;

    console_catch_interrupts();
    for (size_t i = 0; i < count; i++) {
        if (follow_job(&follow, jobs[i]) != JM_OK) {
            say_troubles(call, jobs[i], &follow.now);
            unfinished++;
        }
    }
    if (unfinished)
        console_say("%zu of %zu step%s did not finish; '%s' goes on from there", unfinished, count,
                    plural(count), follow.resume);
    return unfinished ? JM_FAILED : JM_OK;
}

static int flow_start(call_t *call, jm_flow_t *flow, size_t count)
{
    jm_job_t *jobs = arena_alloc(&call->arena, count * sizeof *jobs);

    flow_submit(call, flow);
    if (call->action == SUBMIT) {
        console_print("%s", jm_flow_group(flow));
        return JM_OK;
    }
    for (size_t i = 0; i < count; i++)
        jobs[i] = jm_flow_step(flow, i)->job;
    return jobs_follow(call, jm_flow_group(flow), jobs, count);
}

static int run_file(call_t *call)
{
    bool is_dry_run = call_flag(call, "dry-run");
    int status = JM_OK;
    uint64_t tasks = 0;
    size_t count = 0;
    jm_flow_t *flow;

    job_input_must(call->command, jm_flow_open(call->operands.at[1], &CONSOLE_HOOKS, &flow));
    for (const jm_step_t *step; (step = jm_flow_step(flow, count)); count++) {
        tasks += step->outline.tasks;
        /* One step that asks for it is enough, since the others cannot do without that one. */
        is_dry_run |= step->outline.dry_run;
    }
    if (call->action == CHECK)
        console_print("%zu step%s, %" PRIu64 " task%s", count, plural(count), tasks, plural(tasks));
    else if (is_dry_run)
        job_input_show_flow(call, flow);
    else
        status = flow_start(call, flow, count);
    jm_flow_close(flow);
    return status;
}

static int run_group(call_t *call)
{
    const char *group = call->operands.at[1];
    int status = JM_OK;
    jm_job_t *jobs;
    size_t count;

    must(jm_flow_find(call_connect(call, 0), group, &jobs, &count));
    if (call->action == RETRY) {
        job_input_revise(call, jobs, count);
        must(jm_flow_retry(call->jm, jobs, count));
    }
    if (call->action == CANCEL)
        follow_cancel_all(&(follow_t){call, jobs, count, .resume = NULL});
    else
        status = jobs_follow(call, group, jobs, count);
    free(jobs);
    return status;
}

static int run_flow(call_t *call)
{
    if (call->action > SUBMIT && call_flag(call, "dry-run"))
        call_refuse(call, "--dry-run is for 'run' and 'submit'");
    for (size_t i = 0; call->action != RETRY && i < call->flags.count; i++)
        if (call->flags.at[i].is_job_option || strcmp(call->flags.at[i].flag->name, "refresh") == 0)
            call_refuse(call, "--%s is for 'retry'", call->flags.at[i].flag->name);
    return call->action <= SUBMIT ? run_file(call) : run_group(call);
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
