#include "jobmanager/core/requests/transfers/tunnel_permits.h"
#include "jobmanager/core/requests/access.h"
#include "jobmanager/core/requests/routes.h"
#include "jobmanager/core/state/indexes.h"

#include <string.h>

static const Pb__Message *route_find(core_t *core, const request_t *request, tunnel_route_t *route)
{
    const Pb__Message *message = request->message;
    uint32_t task = message->tunnel->task;
    job_t *job = job_find(core, message->tunnel->job);

    if (!job)
        return refusal_now(core, message, PB__REFUSAL__CAUSE__NOT_FOUND, "there is no job %lu",
                           message->tunnel->job);
    if (!job_is_open_to(job, request->key))
        return refusal_now(core, message, PB__REFUSAL__CAUSE__FORBIDDEN,
                           "job %lu is %s's: only its owner and admins may reach its tasks",
                           job->row.id, job->user->row.name);
    if (task == 0 || task > job->row.total)
        return refusal_now(core, message, PB__REFUSAL__CAUSE__NOT_FOUND,
                           "job %lu has no task %u: its tasks are 1 to %u", job->row.id, task,
                           job->row.total);

    const span_t *span = span_holding(job, task);

    if (job->row.ended_at || (!span && task < job->row.cursor))
        return refusal_now(core, message, PB__REFUSAL__CAUSE__NOT_FOUND,
                           "task %u of job %lu has ended", task, job->row.id);
    if (!span || !span_is_leased(&span->row))
        return refusal_now(core, message, PB__REFUSAL__CAUSE__BUSY, "the task has not started");
    *route = (tunnel_route_t){request->from->key, job->row.id, task, span->row.attempt,
                              .worker = span->row.worker};
    return NULL;
}

/* A tunnel outlasts its attempt, so that the last bytes get through. */
const Pb__Message *tunnel_permit(core_t *core, const sender_t *from, const Pb__Message *message,
                                 tunnel_route_t *route)
{
    request_t request;
    const Pb__Message *refusal = request_admit(core, from, message, &request);

    if (refusal)
        return refusal;

    bool from_worker = request.key->role == PB__ROLE__WORKER;
    bool is_own = !route->worker || memcmp(&route->client, &from->key, KEY_SIZE) == 0;

    if (!from_worker && is_own && !route->is_answered)
        refusal = route_find(core, &request, route);
    if (refusal)
        return refusal;

    const worker_t *worker = worker_find(core, route->worker);

    if (!worker || !(from_worker ? worker_has_key(worker, &request) : is_own) ||
        key_check(core, &route->client) != 200)
        return refusal_now(core, message, PB__REFUSAL__CAUSE__BUSY, "there is no such tunnel");
    if (!from_worker && worker->row.presence != WORKER_PRESENT)
        return refusal_now(core, message, PB__REFUSAL__CAUSE__FAILED,
                           "the task's worker, %s, has gone", worker->row.name);
    route->is_answered |= from_worker;
    route->from_worker = from_worker;
    route->worker_peer = worker->peer;
    route->worker_name = worker->row.name;
    route->user_name = request.user->row.name;
    core->active_at = core->now.steady;
    return NULL;
}
