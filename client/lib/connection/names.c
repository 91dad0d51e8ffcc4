/* States and reasons in words. */
#include "client/lib/jm.h"
#include "common/base/mem.h"

#include <stdio.h>
#include <string.h>

#define SIGNAL_STATUS 128

static const struct {
    const char *name, *text;
} reasons[] = {
    [JM_SUCCEEDED] = {"succeeded", "succeeded"},
    [JM_EXITED] = {"exited", "exited"},
    [JM_CRASHED] = {"crashed", "was killed by a signal"},
    [JM_TIMED_OUT] = {"timed_out", "timed out"},
    [JM_OUT_OF_MEMORY] = {"out_of_memory", "ran out of memory"},
    [JM_NOT_STARTED] = {"not_started", "could not start"},
    [JM_WORKER_LOST] = {"worker_lost", "was lost with its worker"},
    [JM_CANCELLED] = {"cancelled", "was cancelled"},
    [JM_EVICTED] = {"evicted", "was given up by its worker"},
    [JM_NO_DIRECTORY] = {"no_directory", "did not find its directory on the worker"},
    [JM_RAISED] = {"raised", "raised an error"},
    [JM_OUTPUT_LIMIT] = {"output_limit", "wrote more than the output limit"},
    [JM_HOST_FAULT] = {"host_fault", "met a fault of its worker"},
    [JM_SKIPPED] = {"skipped", "was skipped, since it waited for a task that did not succeed"},
};

const char *jm_job_state_name(jm_job_state_t state)
{
    static const char *const names[] = {"pending",  "queued", "running",
                                        "finished", "failed", "cancelled"};

    return (size_t)state < COUNT_OF(names) ? names[state] : "unknown";
}

const char *jm_task_state_name(jm_task_state_t state)
{
    static const char *const names[] = {"waiting", "running",   "succeeded",
                                        "failed",  "cancelled", "skipped"};

    return (size_t)state < COUNT_OF(names) ? names[state] : "unknown";
}

const char *jm_reason_name(jm_reason_t reason)
{
    return (size_t)reason < COUNT_OF(reasons) ? reasons[reason].name : "unknown";
}

int jm_task_exit_code(const jm_task_t *task)
{
    if (task->state == JM_TASK_WAITING || task->state == JM_TASK_RUNNING)
        return -1;
    switch (task->reason) {
    case JM_SUCCEEDED:
        return 0;
    case JM_EXITED:
    case JM_NOT_STARTED:
        return task->code;
    case JM_CRASHED:
        return SIGNAL_STATUS + task->code;
    default:
        return -1;
    }
}

const char *jm_reason_text(jm_reason_t reason, int code)
{
    static _Thread_local char text[64];

    if (reason == JM_EXITED)
        snprintf(text, sizeof text, "exited with status %d", code);
    else if (reason == JM_CRASHED && sigabbrev_np(code))
        snprintf(text, sizeof text, "was killed by SIG%s", sigabbrev_np(code));
    else if (reason == JM_CRASHED)
        snprintf(text, sizeof text, "was killed by signal %d", code);
    else
        return (size_t)reason < COUNT_OF(reasons) ? reasons[reason].text : "failed";
    return text;
}
