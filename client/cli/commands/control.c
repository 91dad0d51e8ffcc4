/* The commands that act on jobs. */
#include "client/cli/command_table.h"
#include "client/cli/commands/destroy.h"
#include "client/cli/commands/job_input.h"
#include "client/cli/output/report.h"

#include <string.h>

static void say_ended(jm_job_t job, jm_job_state_t state)
{
    console_say("job %" PRIu64 " had already %s%s", job, state == JM_JOB_CANCELLED ? "been " : "",
                jm_job_state_name(state));
}

static void say_done(jm_job_t job, jm_action_t action, uint32_t affected)
{
    static const char *const DONE[] = {
        [JM_CANCEL] = "is cancelled",
        [JM_DESTROY] = "is destroyed",
        [JM_HOLD] = "is held",
        [JM_RELEASE] = "is released",
        [JM_PROMOTE] = "is promoted",
        [JM_DEMOTE] = "is demoted",
        [JM_TO_FRONT] = "is first in the queue",
        [JM_TO_BACK] = "is last in the queue",
    };

    if (action != JM_RETRY)
        console_say("job %" PRIu64 " %s", job, DONE[action]);
    else if (affected > 0)
        console_say("job %" PRIu64 " has %u task%s queued again", job, affected, plural(affected));
    else
        console_say("job %" PRIu64 " has no failed or cancelled task to run again", job);
}

typedef struct {
    const jm_job_t *jobs;
    jm_action_t action;
    jm_progress_t *before; /* for each; only where an ended job takes the order without effect */
    size_t answered;
    jm_status_t worst;
} control_t;

static void on_answer(void *context, size_t index, jm_status_t status, uint32_t affected)
{
    control_t *self = context;

    if (status != JM_OK)
        console_say("%s", jm_error());
    else if (self->before && self->before[index].ended)
        say_ended(self->jobs[index], self->before[index].state);
    else
        say_done(self->jobs[index], self->action, affected);
    self->answered++;
    self->worst = MAX(self->worst, status);
}

/* A job that cannot be looked at is refused again, with the order. */
static jm_progress_t *look_at_all(invocation_t *invocation, const jm_job_t *jobs, size_t count)
{
    jm_progress_t *all = arena_alloc(&invocation->arena, count * sizeof *all);

    for (size_t i = 0; i < count; i++) {
        all[i] = (jm_progress_t){0};
        if (report_try_progress(invocation->jm, jobs[i], &all[i]) == JM_REFUSED &&
            strcmp(jm_error_cause(), "unreachable") == 0)
            must(JM_REFUSED);
    }
    return all;
}

/* Names are looked up first, since acting changes what "last" means. One refusal stops no other. */
static int control_jobs(invocation_t *invocation, jm_action_t action)
{
    size_t count;
    control_t self = {invocation_jobs(invocation, &count), .action = action};

    if (action == JM_RETRY)
        job_input_revise(invocation, self.jobs, count);
    if (action == JM_CANCEL || action == JM_RELEASE)
        self.before = look_at_all(invocation, self.jobs, count);

    jm_status_t status =
        jm_control_each(invocation->jm, self.jobs, count, action, on_answer, &self);

    if (self.answered < count)
        must(status);
    return (int)self.worst;
}

static int cancel_tasks(invocation_t *invocation)
{
    jm_range_t range = invocation_task_range(invocation);

    if (invocation->operands.count > 1)
        invocation_refuse(invocation, "--task goes with one job");
    jm_job_t job = invocation_job(invocation, 0);

    jm_progress_t now = report_get_progress(invocation->jm, job);

    if (now.total > 0 && range.first > now.total)
        console_fail(JM_INVALID, "job %" PRIu64 " has no task %u: it has %u", job, range.first,
                     now.total);
    if (now.ended) {
        say_ended(job, now.state);
        return JM_OK;
    }
    must(jm_cancel_tasks(invocation->jm, job, range.first, range.last));
    console_say("job %" PRIu64 " goes on without task%s %s", job,
                plural(range.last - range.first + 1), invocation_flag(invocation, "task"));
    return JM_OK;
}

static int run_cancel(invocation_t *invocation)
{
    return invocation_flag(invocation, "task") ? cancel_tasks(invocation)
                                               : control_jobs(invocation, JM_CANCEL);
}

static int run_retry(invocation_t *invocation)
{
    return control_jobs(invocation, JM_RETRY);
}

static int run_destroy(invocation_t *invocation)
{
    bool has_filter = destroy_has_filter(invocation);

    if (invocation->operands.count == 0 && !has_filter)
        invocation_refuse(invocation,
                          "name a JOB, or pick jobs with --older-than, --state or --user");
    if (invocation->operands.count > 0 && (has_filter || invocation_flag(invocation, "all-users") ||
                                           invocation_flag(invocation, "dry-run")))
        invocation_refuse(invocation, "name jobs or pick them with flags, not both");
    return has_filter ? destroy_by_filter(invocation) : control_jobs(invocation, JM_DESTROY);
}

static int run_hold(invocation_t *invocation)
{
    return control_jobs(invocation, JM_HOLD);
}

static int run_release(invocation_t *invocation)
{
    return control_jobs(invocation, JM_RELEASE);
}

static int run_promote(invocation_t *invocation)
{
    return control_jobs(invocation,
                        invocation_flag(invocation, "first") ? JM_TO_FRONT : JM_PROMOTE);
}

static int run_demote(invocation_t *invocation)
{
    return control_jobs(invocation, invocation_flag(invocation, "last") ? JM_TO_BACK : JM_DEMOTE);
}

#define ON_JOBS .operands = "JOB...", .least = 1, .most = ANY_NUMBER

const command_t CANCEL_COMMAND = {
    ON_JOBS,
    .name = "cancel",
    .summary = "Stop jobs, and keep the results that they have",
    .details = "The processes of a running task get SIGTERM, and SIGKILL after the worker's grace "
               "period. 'jm wait' returns once they are gone.",
    .examples = WORDS("jm cancel last", "jm cancel 12 --task 40-50"),
    .flags = FLAGS({.name = "task",
                    .value_name = "N[-M]",
                    .help = "cancel only these tasks, and let the job go on"}),
    .run = run_cancel,
};

const command_t RETRY_COMMAND = {
    ON_JOBS,
    .name = "retry",
    .summary = "Run a job's failed and cancelled tasks again",
    .details =
        "The job keeps its id, its command, and the results of the tasks that succeeded. "
        "Tasks get the files and the environment that were sent with the job, and jm says if "
        "yours have changed since.\n"
        "--refresh and the job options hold for every attempt that starts from now on. "
        "--attach, --exclude, --environment, --software and --image go with --refresh, and "
        "their paths count from the directory that the job was submitted in.",
    .examples = WORDS("jm retry last && jm wait last", "jm retry last --refresh",
                      "jm retry 12 --memory 16G --timeout 8h"),
    .flags = FLAGS(REFRESH_FLAG),
    .revises_job = true,
    .run = run_retry,
};

const command_t DESTROY_COMMAND = {
    .name = "destroy",
    .operands = "[JOB...]",
    .summary = "Stop jobs, and remove them with their output for good",
    .details = "With flags in place of jobs it destroys, and lists, those of yours that have ended "
               "and match them all. It leaves a job on which one that has not ended depends.",
    .examples = WORDS("jm destroy 12 13", "jm destroy --older-than 30d --dry-run",
                      "jm destroy --state failed,cancelled", "sudo jm destroy --user student1"),
    .flags = FLAGS(
        {.name = "older-than",
         .value_name = "TIME",
         .help = "ended at least this long ago; for a job that has not ended, submitted"},
        {.name = "state",
         .value_name = "STATE,...",
         .help = "in these states; pending, queued and running pick jobs that have not ended"},
        {.name = "user", .value_name = "NAME", .help = "this user's jobs, for an admin"},
        {.name = "all-users", .help = "everyone's, for an admin"},
        {.name = "dry-run", .help = "only list them"}),
    .most = ANY_NUMBER,
    .run = run_destroy,
};

const command_t HOLD_COMMAND = {
    ON_JOBS,
    .name = "hold",
    .summary = "Start no more tasks of a job; those that run go on",
    .examples = WORDS("jm hold sweep"),
    .run = run_hold,
};

const command_t RELEASE_COMMAND = {
    ON_JOBS,
    .name = "release",
    .summary = "Let a held job run",
    .examples = WORDS("jm release sweep"),
    .run = run_release,
};

const command_t PROMOTE_COMMAND = {
    ON_JOBS,
    .name = "promote",
    .summary = "Move a job one place up the queue",
    .examples = WORDS("jm promote 12", "jm promote last --first"),
    .flags = FLAGS({.name = "first", .help = "move it to the front"}),
    .run = run_promote,
};

const command_t DEMOTE_COMMAND = {
    ON_JOBS,
    .name = "demote",
    .summary = "Move a job one place down the queue",
    .examples = WORDS("jm demote 12", "jm demote sweep --last"),
    .flags = FLAGS({.name = "last", .help = "move it to the back"}),
    .run = run_demote,
};
