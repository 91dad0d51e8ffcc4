#include "client/cli/commands/follow.h"

#include "client/cli/output/job_summary.h"
#include "client/cli/output/relay.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CANCEL_PATIENCE 1.0
#define CANCEL_WAIT 30.0

/* Whether the job has ended. Says so if the manager is away, since a cancel then waits for it. */
static bool look_before_cancel(jm_t *jm, jm_job_t job, jm_progress_t *now)
{
    *now = (jm_progress_t){0};
    console_forget_interrupt();
    jm_status_t status = jm_wait(jm, job, 0, now);

    if (status == JM_TIMEOUT && strcmp(jm_error_cause(), "no-answer") == 0)
        console_say("waiting up to a minute for the manager, to cancel; Ctrl-C leaves job %" PRIu64
                    " running",
                    job);
    return status == JM_OK;
}

/* Returns once the job's processes are gone, so that what follows finds its files at rest. */
static int cancel_job(jm_t *jm, jm_job_t job, const char *why)
{
    jm_progress_t now;

    if (look_before_cancel(jm, job, &now) && now.state != JM_JOB_CANCELLED)
        return job_summary_verdict(jm, job, &now);
    if (jm_control(jm, job, JM_CANCEL, NULL) != JM_OK)
        console_fail(JM_REFUSED, "job %" PRIu64 " is not cancelled: %s", job, jm_error());
    if (jm_wait(jm, job, CANCEL_PATIENCE, &now) == JM_TIMEOUT) {
        console_say("waiting for the tasks to stop; Ctrl-C leaves them to it");
        jm_wait(jm, job, CANCEL_WAIT, &now);
    }
    console_say("%s, so job %" PRIu64 " is cancelled with %u of %u task%s done; 'jm retry %" PRIu64
                "' runs the rest",
                why, job, now.succeeded, now.total, plural(now.total), job);
    return JM_FAILED;
}

void follow_cancel_all(const follow_t *self)
{
    jm_progress_t now;

    if (self->count)
        look_before_cancel(self->invocation->jm, self->jobs[self->count - 1], &now);
    must(jm_flow_cancel(self->invocation->jm, self->jobs, self->count));
}

void follow_abandon(const follow_t *self, const char *why)
{
    if (self->only_watches)
        console_fail(JM_FAILED, "%s; the jobs go on", why);
    follow_cancel_all(self);
    console_fail(JM_FAILED, "%s, so the rest is cancelled; '%s' goes on from here", why,
                 self->resume);
}

static int finish_job(follow_t *self, jm_job_t job)
{
    jm_t *jm = self->invocation->jm;

    if (!self->now.ended)
        must(jm_wait(jm, job, JM_FOREVER, &self->now));
    int status =
        self->count ? self->now.state != JM_JOB_FINISHED : job_summary_verdict(jm, job, &self->now);

    if (self->now.reused && !invocation_flag(self->invocation, "quiet"))
        console_say("job %" PRIu64 " reused the results of %u of its %u task%s", job,
                    self->now.reused, self->now.total, plural(self->now.total));

    if (self->now.state != JM_JOB_CANCELLED)
        VECTOR_PUSH(self->delivered, job);
    /* All at once, since the next job's reads would wait behind this one's commit. If it fails,
     * they are only kept longer. */
    if (!self->count || job == self->jobs[self->count - 1]) {
        jm_control_all(jm, self->delivered.at, self->delivered.count, JM_DELIVERED);
        free(self->delivered.at);
        memset(&self->delivered, 0, sizeof self->delivered);
    }
    return status;
}

static void finish_files(relay_t *relay, jm_job_t job, relay_end_t end)
{
    if (jm_fetcher_finish(relay->fetcher, NULL) != JM_OK && !relay->fetch_error)
        relay->fetch_error = mem_string(jm_error());
    if (relay->fetch_error && end == RELAY_ENDED)
        console_fail(JM_FAILED,
                     "%s. The result files are kept, and 'jm fetch %" PRIu64
                     " --into DIR' gets them",
                     relay->fetch_error, job);
    free(relay->fetch_error);
}

int follow_job(follow_t *self, jm_job_t job)
{
    invocation_t *invocation = self->invocation;
    bool is_quiet = invocation_flag(invocation, "quiet");
    relay_t relay = {.fetcher = jm_fetcher_new(invocation->jm, job, "."),
                     .progress = progress_begin(job, !is_quiet),
                     .names_failures = !is_quiet && isatty(STDERR_FILENO)};
    /* Small ones would come with the results. A flow's steps have options of their own. */
    bool wants_files = self->count || *(invocation_flag(invocation, "temporary") ?: "no");
    /* A file or pipe gets nothing that a later attempt could replace, so it waits for the task to
     * end. */
    unsigned flags = JM_WITH(JM_STDOUT) | JM_WITH(JM_STDERR) | JM_RAN_ONLY | JM_RESUMED |
                     (wants_files ? JM_WITH(JM_FILES) : 0) | (isatty(STDOUT_FILENO) ? JM_LIVE : 0);

    signal(SIGPIPE, SIG_IGN);
    must(self->lookahead
             ? jm_lookahead_next(self->lookahead, flags, &relay.output)
             : jm_output_open(invocation->jm, job, 1, JM_ALL_TASKS, flags, &relay.output));
    relay_end_t end = relay_copy(&relay);

    self->now = *jm_output_progress(relay.output);
    jm_output_close(relay.output);
    finish_files(&relay, job, end);
    if (self->count && (end == RELAY_INTERRUPTED || end == RELAY_PIPE_CLOSED))
        follow_abandon(self, end == RELAY_INTERRUPTED ? "interrupted" : "nothing reads the output");
    switch (end) {
    case RELAY_ENDED:
        return finish_job(self, job);
    case RELAY_INTERRUPTED:
        if (cancel_job(invocation->jm, job, "interrupted") == JM_OK)
            console_say("interrupted, but job %" PRIu64 " had finished: 'jm output %" PRIu64
                        "' gives its output",
                        job, job);
        return JM_FAILED;
    case RELAY_PIPE_CLOSED:
        return cancel_job(invocation->jm, job, "nothing reads the output");
    case RELAY_WRITE_FAILED:
        console_fail(JM_FAILED,
                     "cannot write the output: %s. Job %" PRIu64 " goes on, and "
                     "'jm output %" PRIu64 " --follow' gives all of it",
                     strerror(relay.error), job, job);
    default:
        console_fail((jm_status_t)relay.error, "cannot follow job %" PRIu64 ": %s", job,
                     jm_error());
    }
}
