#include "client/lib/results/history.h"

#include "client/lib/connection/job.h"

void history_open(history_t *self, jm_t *jm, jm_job_t job, uint32_t task, uint32_t after,
                  uint32_t through, unsigned flags)
{
    *self = (history_t){jm, job, task, after, through, .streams = 0};
    for (jm_stream_t stream = JM_STDOUT; stream <= JM_STDERR; stream++)
        self->streams |= flags & JM_WITH(stream) ? 1U << stream : 0;
}

void history_close(history_t *self)
{
    if (!self->jm)
        return;
    channel_give_back(&self->channel);
    call_clear(&self->call);
    *self = (history_t){0};
}

static bool page_fetch(history_t *self, int64_t deadline)
{
    if (!self->channel && !(self->channel = channel_take(self->jm)))
        return false;
    if (channel_pending(self->channel) == 0) {
        Pb__ReadAttempts *read = CALL_BEGIN(&self->call, READ_ATTEMPTS);

        read->job = self->job;
        read->task = self->task;
        read->after = self->after;
        read->streams = self->streams;
        channel_send(self->channel, &self->call);
    }
    self->page =
        job_results_check(channel_next(self->channel, PB__MESSAGE__BODY_RESULTS, deadline));
    self->outcomes = (outcomes_reader_t){.from = self->page ? self->page->outcomes : NULL};
    return self->page;
}

bool history_next(history_t *self, int64_t deadline, const jm_task_t **attempt)
{
    outcome_t outcome;

    *attempt = NULL;
    while (self->after < self->through) {
        if (self->outcomes.from && outcomes_next(&self->outcomes, &outcome)) {
            self->after = MAX(self->after, outcome.attempt);
            self->attempt = job_task_from_outcome(self->page, &outcome);
            *attempt = outcome.attempt <= self->through ? &self->attempt : NULL;
            break;
        }
        if (self->page && !self->page->more_attempts)
            break;
        if (!page_fetch(self, deadline))
            return false;
    }
    return true;
}

uint32_t history_dropped_through(const history_t *self)
{
    return self->page ? self->page->dropped_through : 0;
}
