#include "jobmanager/core/tasks/attempts/lost_attempts.h"
#include "jobmanager/core/state/extras.h"

#define REMEMBERED (10 * MINUTE) /* the file store asks within seconds */

void lost_attempts_note(core_t *core, job_t *job, const span_row_t *part)
{
    __auto_type lost = &job_extras(job)->lost;

    core->batch->loses_attempts = true;
    if (lost->count && lost->at[lost->count - 1].at < core->now.steady - REMEMBERED)
        lost->count = 0;
    VECTOR_PUSH(*lost,
                (lost_attempts_t){{part->first, part->last}, part->attempt, core->now.steady});
}

bool attempt_was_lost(const job_t *job, uint32_t task, uint32_t attempt)
{
    for (size_t i = job->extras->lost.count; i-- > 0;) {
        const lost_attempts_t *lost = &job->extras->lost.at[i];

        if (lost->attempt == attempt && lost->tasks.first <= task && task <= lost->tasks.last)
            return true;
    }
    return false;
}
