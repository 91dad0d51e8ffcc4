/* Requests that wait for a job to move. Nothing is lost with one: its client asks again. */
#include "jobmanager/core/requests/jobs/waiters.h"
#include "jobmanager/core/requests/access.h"
#include "jobmanager/core/requests/jobs/job_info.h"
#include "jobmanager/core/requests/jobs/result_pages.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/tasks/mailbox.h"

#include <stdlib.h>

#define WAITER_BYTES_LIMIT (256 * MIB)

struct waiter {
    LIST_ENTRY(waiter) in_job;
    alarm_t alarm;
    job_t *job;
    const user_t *user;
    access_t access;
    reply_to_t to;
    uint32_t ended_tasks, held_changes; /* when it last looked */
    arena_t arena;
    const Pb__Message *message;
};

static void waiter_free(core_t *core, waiter_t *waiter)
{
    LIST_REMOVE(waiter, in_job);
    alarm_clear(core, &waiter->alarm);
    core->waiter_bytes -= waiter->arena.total;
    arena_clear(&waiter->arena);
    free(waiter);
}

static void waiter_try(core_t *core, waiter_t *waiter, bool due)
{
    const Pb__Message *message = waiter->message;
    job_t *job = waiter->job;
    bool answered = due || job->row.ended_at;

    if (message->body_case == PB__MESSAGE__BODY_DESCRIBE) {
        if (answered)
            job_describe(core, waiter->to, job, message->describe, waiter->access);
    } else if (message->body_case == PB__MESSAGE__BODY_RECEIVE) {
        answered = mail_answer(core, waiter->to, job, message, due);
    } else if (answered || waiter->ended_tasks != job_ended_tasks(job) ||
               waiter->held_changes != job->extras->held.changes) {
        waiter->held_changes = job->extras->held.changes;
        waiter->ended_tasks = job_ended_tasks(job);
        answered = results_answer(core, waiter->to, job, message->read_results, due);
    }
    if (answered)
        waiter_free(core, waiter);
}

static void waiter_on_alarm(core_t *core, alarm_t *alarm)
{
    waiter_try(core, CONTAINER_OF(alarm, waiter_t, alarm), true);
}

bool waiter_add(core_t *core, const request_t *request, job_t *job, uint64_t wait)
{
    if (wait == 0 || core->waiter_bytes > WAITER_BYTES_LIMIT)
        return false;

    waiter_t *waiter = mem_zeroed(sizeof *waiter);

    waiter->job = job;
    waiter->user = request->user;
    waiter->access = job_access(core, request, job);
    waiter->to = reply_to(request);
    waiter->ended_tasks = job_ended_tasks(job);
    waiter->held_changes = job->extras->held.changes;
    waiter->message = wire_copy(&waiter->arena, request->message);
    core->waiter_bytes += waiter->arena.total;
    LIST_INSERT_HEAD(&job->waiters, waiter, in_job);
    alarm_set(core, &waiter->alarm, core->now.steady + (int64_t)MIN(wait, WAIT_LIMIT),
              waiter_on_alarm);
    return true;
}

void waiters_wake(core_t *core, job_t *job)
{
    waiter_t *waiter, *next;

    LIST_FOREACH_SAFE (waiter, &job->waiters, in_job, next)
        waiter_try(core, waiter, false);
}

void waiters_refuse(core_t *core, job_t *job, const user_t *only, Pb__Refusal__Cause cause,
                    const char *why)
{
    waiter_t *waiter, *next;

    LIST_FOREACH_SAFE (waiter, &job->waiters, in_job, next) {
        if (!only || waiter->user == only) {
            outbox_refuse(core, waiter->to, cause, "%s", why);
            waiter_free(core, waiter);
        }
    }
}
