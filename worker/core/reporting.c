/* When to tell the manager, and what. Each Report costs it a commit, so news lingers while the
 * worker has plenty to do. */
#include "worker/core/state.h"

#include <stdlib.h>

#define LINGER (40 * MILLISECOND)
#define SHORT_LINGER (3 * MILLISECOND) /* with nothing queued, so that a start shows promptly */
#define AT_ONCE 0

void reporting_soon(worker_core_t *self, int64_t now)
{
    bool has_plenty = self->queued + self->in_slots > self->busy;

    self->reporting.due = MIN(self->reporting.due, now + (has_plenty ? LINGER : SHORT_LINGER));
}

/* The manager sends new tasks for the results that it gets. So results go once they are half of
 * what the worker holds, unless an earlier Report is already fetching more. */
static bool needs_more_tasks(const worker_core_t *self)
{
    const results_t *results = &self->results;
    uint64_t unstarted = self->queued + self->in_slots - self->busy;
    uint32_t allowed_in_flight = self->cpus_used < self->slot_count ? 2 : 1;

    return results->unsent_count > 0 && results->unsent_count >= unstarted &&
           MIN(results->reports_in_flight, self->session.sent - self->session.sent_at_assign) <
               allowed_in_flight;
}

static bool holds_only_results(const worker_core_t *self)
{
    return self->busy == 0 && self->results.storing_count == 0 && self->held.count == 0;
}

int64_t reporting_deadline(const worker_core_t *self)
{
    const reporting_t *reporting = &self->reporting;
    bool page_full =
        self->results.unsent_count >= PAGE_TASKS || self->results.unsent_bytes >= PAGE_BYTES / 2;

    if (reporting->farewell)
        return WORKER_NEVER;
    if (reporting->urgent || page_full || needs_more_tasks(self) ||
        (self->leaving && holds_only_results(self)))
        return AT_ONCE;
    return MIN(reporting->due, reporting->last_at + self->session.heartbeat);
}

void worker_core_list_running(const worker_core_t *self, Pb__Report *report, int64_t now,
                              arena_t *arena)
{
    report->running = arena_alloc(arena, self->busy * sizeof(Pb__RunningTask *));
    for (size_t i = 0; i < self->slots.count; i++) {
        const slot_t *slot = self->slots.at[i];
        const span_t *span = TAILQ_FIRST(&slot->spans);
        if (!span)
            continue;
        if (span->fate >= FATE_DROPPED) {
            report->dying += slot->cpus;
            continue;
        }
        Pb__RunningTask *running = WIRE_NEW(arena, running_task);
        running->job = span->job->view.id;
        running->task = span->first;
        running->attempt = span->attempt;
        running->started = (uint64_t)MAX(now - slot->started, 0);
        report->running[report->n_running++] = running;
    }
}

void reporting_fill(worker_core_t *self, Pb__Report *report, int64_t now, arena_t *arena)
{
    reporting_t *reporting = &self->reporting;
    const char *paused = worker_core_status(self).paused;

    worker_results_send(&self->results, report, self->session.sent, now, arena);
    held_results_report(self, report, arena);
    report->returned = holdings_export(&reporting->returned, arena, &report->n_returned);
    worker_core_list_running(self, report, now, arena);
    report->paused = arena_string(arena, paused ? paused : "");

    reporting->returned.count = 0;
    reporting->urgent = self->results.unsent_count > 0;
    reporting->due = WORKER_NEVER;
    reporting->last_at = now;
    report->leaving = self->leaving && holds_only_results(self) && !reporting->urgent;
    if (report->leaving)
        reporting->farewell = self->session.sent;
}

static void list_spans(const span_list_t *spans, holdings_t *held)
{
    const span_t *span;

    TAILQ_FOREACH (span, spans, link)
        if (span->fate < FATE_DROPPED)
            holdings_add(held, span->job->view.id, span->first, span->count, span->attempt);
}

void reporting_list_held(const worker_core_t *self, Pb__Hello *hello, arena_t *arena)
{
    holdings_t held = {0};

    worker_results_list(&self->results, &held);
    for (size_t i = 0; i < self->slots.count; i++)
        list_spans(&self->slots.at[i]->spans, &held);
    list_spans(&self->extra_queue, &held);
    list_spans(&self->queue, &held);
    holdings_sort(&held);
    hello->held = holdings_export(&held, arena, &hello->n_held);
    free(held.at);
    held_results_list(self, hello, arena);
}

worker_status_t worker_core_status(const worker_core_t *self)
{
    return (worker_status_t){
        .welcomed = self->session.state == SESSION_OPEN,
        .leaving = self->leaving,
        .left = self->left,
        .paused = self->leaving ? "it is stopping" : self->paused,
        .busy = self->busy,
        .queued = self->queued,
        .storing = self->results.storing_count,
        .unacknowledged = self->results.unsent_count + self->results.sent_count,
        .held = self->held.count,
    };
}
