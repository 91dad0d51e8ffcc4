/* jm flow. A flow is a job for each step, in one group; the manager does the rest. */
#include "client/cli/commands.h"
#include "client/cli/commands/follow.h"
#include "client/cli/flow/flow_plan.h"
#include "client/cli/input/job_input.h"
#include "client/cli/output/job_summary.h"
#include "common/base/fs.h"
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

typedef VECTOR(jm_job_t) job_ids_t;

static flow_t flow_open(const char *path)
{
    bytes_t text = {0};
    fault_t fault = {0};

    if (!fs_read_file(strcmp(path, "-") == 0 ? "/dev/stdin" : path, FLOW_FILE_LIMIT, &text, &fault))
        console_fail_with(&fault);

    flow_t flow = flow_file_read(path, &text);

    free(text.at);
    return flow;
}

static const char *wait_text(flow_t *flow, const wait_t *wait)
{
    const char *job = arena_format(&flow->arena, "%" PRIu64, flow->steps.at[wait->step].job);

    return wait->task ? arena_format(&flow->arena, "%s[%u]", job, wait->task) : job;
}

static jm_status_t step_submit(jm_t *jm, flow_t *flow, step_t *step)
{
    jm_status_t status = step->waits.count ? JM_OK : jm_spec_set(step->spec, "hold", "true");

    for (const wait_t *wait = step->waits.at;
         status == JM_OK && wait < step->waits.at + step->waits.count; wait++)
        status = jm_spec_set(step->spec, WAIT_OPTIONS[wait->kind], wait_text(flow, wait));
    if (status == JM_OK && console_interrupted())
        return JM_INTERRUPTED;
    return status == JM_OK ? jm_submit(jm, step->spec, &step->job) : status;
}

static _Noreturn void submit_undo(jm_t *jm, flow_t *flow, const size_t *order, size_t failed,
                                  jm_status_t status)
{
    console_say("%s: step '%s': %s", flow->path, flow->steps.at[order[failed]].name,
                status == JM_INTERRUPTED ? "interrupted" : jm_error());
    console_forget_interrupt();
    while (failed-- > 0)
        if (jm_control(jm, flow->steps.at[order[failed]].job, JM_DESTROY, NULL) != JM_OK)
            console_fail(status,
                         "no step has run, but some are still held: 'jm flow cancel %s' "
                         "ends them",
                         flow->group);
    console_fail(status == JM_INTERRUPTED ? JM_FAILED : status, "nothing is submitted");
}

/* The steps that wait for nothing are held until the last is on disk. */
static void flow_submit(call_t *call, flow_t *flow)
{
    jm_t *jm = call_connect(call, 0);
    const size_t *order = flow_plan_order(call, flow);

    console_catch_interrupts();
    for (size_t i = 0; i < flow->steps.count; i++) {
        jm_status_t status = step_submit(jm, flow, &flow->steps.at[order[i]]);

        if (status != JM_OK)
            submit_undo(jm, flow, order, i, status);
    }
    for (size_t i = 0; i < flow->steps.count; i++) {
        const step_t *step = &flow->steps.at[order[i]];

        if (!step->waits.count && !step->outline.held &&
            jm_control(jm, step->job, JM_RELEASE, NULL) != JM_OK)
            console_fail(JM_REFUSED,
                         "%s. The flow is submitted, and 'jm flow retry %s' starts the "
                         "rest",
                         jm_error(), flow->group);
    }
}

static void say_troubles(call_t *call, jm_job_t job, const jm_progress_t *now)
{
    json_t *report = report_job(call->jm, job);

    console_set_context(report_text(report, "name"));
    if (now->skipped == now->total)
        console_say("skipped");
    else
        job_summary_verdict(call->jm, job, now);
    console_set_context(NULL);
    json_decref(report);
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

/* One step that asks for it is enough, since the others cannot do without that one. */
static bool is_dry_run(const call_t *call, const flow_t *flow)
{
    bool asked = call_flag(call, "dry-run");

    for (size_t i = 0; i < flow->steps.count; i++)
        asked |= flow->steps.at[i].outline.dry_run;
    return asked && call->action != CHECK;
}

static void flow_show(call_t *call, flow_t *flow)
{
    for (size_t i = 0; i < flow->steps.count; i++) {
        step_t *step = &flow->steps.at[flow->order[i]];

        console_set_context(step->name);
        job_input_show(call, step->spec);
    }
    console_set_context(NULL);
}

static int run_file(call_t *call)
{
    flow_t flow = flow_open(call->operands.at[1]);

    if (is_dry_run(call, &flow)) {
        flow_show(call, &flow);
        flow_free(&flow);
        return JM_OK;
    }

    jm_job_t *jobs = arena_alloc(&call->arena, flow.steps.count * sizeof *jobs);
    uint64_t tasks = 0;
    int status = JM_OK;

    if (call->action != CHECK)
        flow_submit(call, &flow);
    for (size_t i = 0; i < flow.steps.count; i++) {
        jobs[i] = flow.steps.at[flow.order[i]].job;
        tasks += flow.steps.at[i].outline.tasks;
    }
    if (call->action == CHECK)
        console_print("%zu step%s, %" PRIu64 " task%s", flow.steps.count, plural(flow.steps.count),
                      tasks, plural(tasks));
    else if (call->action == SUBMIT)
        console_print("%s", flow.group);
    else
        status = jobs_follow(call, flow.group, jobs, flow.steps.count);
    flow_free(&flow);
    return status;
}

static void id_note(void *ids, jm_jobs_t *jobs, const jm_listed_t *job)
{
    (void)jobs;
    VECTOR_PUSH(*(job_ids_t *)ids, job->id);
}

/* Oldest first, which puts each after those that it waits for. */
static jm_job_t *group_jobs(call_t *call, const char *group, size_t *count)
{
    job_ids_t ids = {0};

    *count = report_each_job(call_connect(call, 0), 0, group, id_note, &ids);
    if (*count == 0)
        console_fail(JM_INVALID,
                     "you have no flow '%s': give the name that 'jm flow submit' "
                     "printed, which 'jm status JOB' shows as a step's group",
                     group);

    jm_job_t *jobs = arena_copy(&call->arena, ids.at, *count * sizeof *jobs);

    free(ids.at);
    qsort(jobs, *count, sizeof *jobs, job_id_compare);
    return jobs;
}

static int run_group(call_t *call)
{
    const char *group = call->operands.at[1];
    size_t count;
    const jm_job_t *jobs = group_jobs(call, group, &count);

    if (call->action == CANCEL) {
        follow_cancel_all(&(follow_t){call, jobs, count, .resume = NULL});
        return JM_OK;
    }
    for (size_t i = 0; call->action == RETRY && i < count; i++) {
        must(jm_control(call->jm, jobs[i], JM_RETRY, NULL));
        must(jm_control(call->jm, jobs[i], JM_RELEASE, NULL));
    }
    return jobs_follow(call, group, jobs, count);
}

static int run_flow(call_t *call)
{
    if (call->action > SUBMIT && call_flag(call, "dry-run"))
        call_refuse(call, "--dry-run is for 'run' and 'submit'");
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
        "held or skipped, and then waits.",
    .examples =
        WORDS("jm flow check analysis.flow", "jm plan analysis.flow", "jm flow run analysis.flow",
              "flow=$(jm flow submit analysis.flow) && jm flow wait $flow"),
    .actions = WORDS("run", "check", "submit", "wait", "retry", "cancel"),
    .flags = FLAGS({.name = "quiet", .help = "show no progress"},
                   {.name = "dry-run",
                    .help = "print the tasks' commands and what would travel; submit nothing"}),
    .least = 2,
    .most = 2,
    .run = run_flow,
};
