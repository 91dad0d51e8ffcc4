#include "client/lib/connection/channel.h"
#include "common/base/limits.h"
#include "common/base/ranges.h"

#include <stdlib.h>

jm_status_t jm_free_values(jm_t *jm, jm_job_t job, const uint32_t *tasks, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (tasks[i] == 0 || tasks[i] > JOB_TASKS_LIMIT)
            return error_status(error_set(FAULT_INPUT, "there is no task %u", tasks[i]));
    if (count == 0)
        return JM_OK;

    call_t call = {0};
    Pb__Control *control = CALL_BEGIN(&call, CONTROL);
    ranges_t freed = {0};

    for (size_t i = 0; i < count; i++)
        ranges_add(&freed, tasks[i], tasks[i]);

    Pb__Ranges view = ranges_view(&freed);

    control->job = job;
    control->action = PB__CONTROL__ACTION__FREE;
    control->tasks = &view;

    bool done = CALL_RUN(jm, &call, JOB);

    call_clear(&call);
    free(freed.at);
    return error_status(done);
}
