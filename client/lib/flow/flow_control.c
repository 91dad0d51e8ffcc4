/* A flow that has been submitted is the jobs of its group. */
#include "client/lib/flow/own_jobs.h"

#include <stdlib.h>

#define CANCEL_WAIT 30.0

jm_status_t jm_flow_find(jm_t *jm, const char *group, jm_job_t **jobs, size_t *count)
{
    job_ids_t ids = {0};
    bool found =
        own_jobs_find(jm, 0, group, NULL, &ids) &&
        (ids.count > 0 || error_set(FAULT_INPUT,
                                    "you have no flow '%s': give the name that 'jm flow submit' "
                                    "printed, which 'jm status JOB' shows as a step's group",
                                    group));

    if (!found)
        free(ids.at);
    *jobs = found ? ids.at : NULL;
    *count = found ? ids.count : 0;
    return error_status(found);
}

jm_status_t jm_flow_retry(jm_t *jm, const jm_job_t *jobs, size_t count)
{
    return jm_control_all(jm, jobs, count, JM_RETRY) ?: jm_control_all(jm, jobs, count, JM_RELEASE);
}

jm_status_t jm_flow_cancel(jm_t *jm, const jm_job_t *jobs, size_t count)
{
    if (jm_control_all(jm, jobs, count, JM_CANCEL) != JM_OK)
        return error_status(error_set(FAULT_MANAGER, "not every job is cancelled: %s", jm_error()));
    for (size_t i = 0; i < count; i++)
        if (jm_wait(jm, jobs[i], CANCEL_WAIT, NULL) == JM_INTERRUPTED)
            break;
    return JM_OK;
}
