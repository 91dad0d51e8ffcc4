/* Asks for the results of the next small jobs while an earlier job's are read, so that many jobs
 * do not cost a round trip and a wait for the manager's disk each. */
#include "client/lib/connection/channel.h"
#include "client/lib/connection/job.h"
#include "client/lib/results/reader.h"
#include "common/base/limits.h"

#include <stdlib.h>

#define JOBS_AHEAD 64
#define TASKS_AHEAD 16 /* of each */

struct jm_lookahead {
    jm_t *jm;
    const jm_job_t *jobs;
    size_t count, asked, given;
    channel_t *channel;
    call_t calls[JOBS_AHEAD]; /* a ring */
};

jm_lookahead_t *jm_lookahead_new(jm_t *jm, const jm_job_t *jobs, size_t count)
{
    jm_lookahead_t *self = mem_zeroed(sizeof *self);

    self->jm = jm;
    self->jobs = jobs;
    self->count = count;
    return self;
}

void jm_lookahead_free(jm_lookahead_t *lookahead)
{
    if (!lookahead)
        return;
    channel_give_back(&lookahead->channel);
    for (size_t i = 0; i < JOBS_AHEAD; i++)
        call_clear(&lookahead->calls[i]);
    free(lookahead);
}

/* Many at a time, since each sending wakes several threads. */
static void jobs_ask(jm_lookahead_t *self, unsigned flags)
{
    if (self->asked > self->given + JOBS_AHEAD / 2)
        return;
    for (; self->asked < MIN(self->count, self->given + JOBS_AHEAD); self->asked++) {
        call_t *call = &self->calls[self->asked % JOBS_AHEAD];

        reader_call_begin(call, self->jobs[self->asked], TASKS_AHEAD, flags);
        channel_send(self->channel, call);
    }
}

/* Only these stay true however long they have waited: a job that has failed may be retried. */
static bool has_final_results(const call_t *call)
{
    const Pb__Message *reply = call->reply;

    return reply && reply->body_case == PB__MESSAGE__BODY_RESULTS && reply->results->job &&
           reply->results->job->ended && job_progress(reply->results->job).state == JM_JOB_FINISHED;
}

jm_status_t jm_lookahead_next(jm_lookahead_t *lookahead, unsigned flags, jm_output_t **output)
{
    jm_lookahead_t *self = lookahead;

    *output = NULL;
    if (self->given == self->count || flags & (JM_SNAPSHOT | JM_AS_COMPLETED | JM_INTERLEAVED))
        return error_status(error_set(FAULT_INPUT, "a lookahead gives each job once, in order"));
    if (!self->channel && !(self->channel = channel_take(self->jm)))
        return error_status(false);
    jobs_ask(self, flags);

    call_t *call = &self->calls[self->given % JOBS_AHEAD];

    if (!call->reply)
        channel_poll(self->channel);
    channel_drop(self->channel, call);

    bool opened = jm_output_open(self->jm, self->jobs[self->given++], 1, JM_ALL_TASKS, flags,
                                 output) == JM_OK;

    if (opened && has_final_results(call) && !reader_take_call(output_reader(*output), call)) {
        jm_output_close(*output);
        *output = NULL;
    }
    call_clear(call);
    return error_status(*output);
}
