/* A damaged result becomes an ordinary failure, which `jm retry` runs again. */
#include "jobmanager/core/tasks/damaged_results.h"
#include "jobmanager/core/state/extras.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/state/task_sizes.h"
#include "jobmanager/core/tasks/held/held_rows.h"
#include "jobmanager/core/tasks/outcome_rows.h"
#include "jobmanager/core/tasks/reuse.h"
#include "jobmanager/core/tasks/spans.h"

#include <string.h>

char *damaged_result_text(core_t *core, const job_t *job, uint32_t task)
{
    return arena_format(outbox_arena(core),
                        "the result of task %u of job %lu is damaged on the manager: "
                        "'jm retry %lu' runs that task again",
                        task, job->row.id, job->row.id);
}

void damage_failure_record(core_t *core, const job_t *job, uint32_t task, uint32_t attempt,
                           const char *why)
{
    outcome_t outcome = {task, attempt, .reason = PB__REASON__HOST_FAULT};

    outcome.streams[PB__STREAM__NOTE] = (stream_t){strlen(why), (const uint8_t *)why};
    outcomes_make_up(core, job, 0, outcome, task);
}

static void result_discard(core_t *core, job_t *job, uint32_t task, uint32_t attempt)
{
    job_row_t row = job->row;

    if (task >= row.cursor || span_holding(job, task) ||
        ranges_contain(&job->extras->skipped, task))
        return;
    held_remove_task(core, job, task);
    damage_failure_record(core, job, task, attempt, damaged_result_text(core, job, task));
    if (ranges_contain(&job->extras->failed_or_cancelled, task))
        return;
    row.succeeded--;
    row.failed++;
    row.delivered_at = 0;
    job_record(core, job, row);
    core_record(core, (record_t){.kind = RECORD_FAILED, .tasks = {row.id, task, task, false}});
    unsuccessful_record(core, job, (range_t){task, task}, false);
}

void damaged_file_note(job_t *job, uint32_t task, uint32_t attempt)
{
    uint64_t key = attempt_key(task, attempt);
    attempt_keys_t *keys = &job_extras(job)->damaged_files;
    size_t place = attempt_keys_place(keys, key);

    if (place < keys->count && keys->at[place] == key)
        return;
    VECTOR_RESERVE(*keys, 1);
    memmove(keys->at + place + 1, keys->at + place, (keys->count++ - place) * sizeof key);
    keys->at[place] = key;
}

void results_discard(core_t *core, job_t *job, const outgoing_t *outgoing)
{
    const unsuccessful_t *first = NULL;

    for (size_t i = 0; i < outgoing->found.count; i++) {
        const unsuccessful_t *run = &outgoing->found.at[i];

        /* Speculative copies take attempt numbers that leave no row. */
        for (uint32_t task = run->first; run->damaged && task <= run->last; task++)
            result_discard(core, job, task, run->attempt + 2 * job->options->speculate);
        first = first || !run->damaged ? first : run;
    }
    if (!first)
        return;
    reuse_distrust_consumers(core, job); /* a retry may give them other bytes */
    outbox_notice(core, true, "%s", damaged_result_text(core, job, first->first));
    task_sizes_recover(job);
}
