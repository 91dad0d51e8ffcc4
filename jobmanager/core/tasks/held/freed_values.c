#include "jobmanager/core/tasks/held/freed_values.h"
#include "jobmanager/core/state/held.h"
#include "jobmanager/core/state/outbox.h"

static void range_remove(core_t *core, const job_t *job, uint32_t first, uint32_t last)
{
    if (first <= last)
        core_record(core, (record_t){.kind = RECORD_VALUES_FREED,
                                     .freed = {job->row.id, first, last,
                                               .of_job = {.owner = job->owner, .key = job->key},
                                               .files = &core->batch->freed}});
}

/* Where tasks wait for others, one may have to run again, and need the value. What is not on the
 * manager yet is left to its holder. */
void values_remove(core_t *core, const job_t *job, const ranges_t *tasks)
{
    if (!job->options->ephemeral || job->has_parents || job->extras->dependants.count > 0)
        return;
    for (size_t i = 0; i < tasks->count; i++) {
        uint32_t first = tasks->at[i].first, last = tasks->at[i].last;

        for (const held_t *held = held_from(job, first); held && held->row.task <= last;
             held = held_next(held))
            if (!held_is_copied(held)) {
                range_remove(core, job, first, held->row.task - 1);
                first = held->row.task + 1;
            }
        range_remove(core, job, first, last);
    }
}
