/* The cluster as a whole: its workers and its queue. */
#include "client/lib/connection/channel.h"

jm_status_t jm_pause_queue(jm_t *jm, bool paused)
{
    call_t call = {0};
    Pb__QueueControl *control = CALL_BEGIN(&call, QUEUE_CONTROL);

    control->paused = paused;
    return error_status(call_finish(jm, &call));
}

jm_status_t jm_control_worker(jm_t *jm, const char *name, jm_worker_action_t action, bool now)
{
    call_t call = {0};
    Pb__WorkerControl *control = CALL_BEGIN(&call, WORKER_CONTROL);

    control->name = (char *)name;
    control->action = (Pb__WorkerControl__Action)action;
    control->now = now;
    return error_status(call_finish(jm, &call));
}
