/* Brings home the result files of a job's tasks that have ended, and the others' checkpoints. */
#include "client/lib/connection/cluster.h"
#include "client/lib/fetch/stream_reader.h"
#include "client/lib/results/fetch_checkpoints.h"

#include <stdlib.h>

/* `gave`, unless it is NULL, gets the failed tasks that had files. */
static bool tasks_fetch(const jm_t *jm, jm_fetcher_t *fetcher, jm_reader_t *reader, ranges_t *gave)
{
    const jm_task_t *tasks;
    size_t count;

    while (jm_reader_next(reader, JM_FOREVER, &tasks, &count) == JM_OK) {
        if (count == 0)
            return true;
        for (size_t i = 0; i < count; i++) {
            if (!cluster_go_on(jm) || jm_fetcher_add(fetcher, &tasks[i]) != JM_OK)
                return false;
            if (gave && tasks[i].state != JM_TASK_SUCCEEDED && stream_has_files(&tasks[i]))
                ranges_add(gave, tasks[i].task, tasks[i].task);
        }
    }
    return false;
}

static bool range_fetch(jm_t *jm, const Pb__JobInfo *job, jm_range_t range, jm_fetcher_t *fetcher)
{
    unsigned flags = JM_SNAPSHOT | JM_ENDED_ONLY | JM_RAN_ONLY | JM_WITH(JM_FILES);
    jm_reader_t *reader = NULL;

    if (range.first > MAX(job->total, 1))
        return error_set(FAULT_INPUT, "job %ju has no task %u: it has %u", (uintmax_t)job->id,
                         range.first, job->total);
    if (job->options->temporary) {
        cluster_notice(jm, "job %ju is --temporary: its files go only to tasks that wait for it",
                       (uintmax_t)job->id);
        return true;
    }

    /* Their files have the checkpoint among them, unless --results has left it out. */
    ranges_t gave = {0};
    bool read =
        jm_reader_open(jm, job->id, range.first, range.last, flags, &reader) == JM_OK &&
        tasks_fetch(jm, fetcher, reader, job->spec->n_results ? NULL : &gave) &&
        (!job->options->checkpoints || checkpoints_fetch(jm, job->id, range, &gave, fetcher));

    jm_reader_close(reader);
    free(gave.at);
    return read && fetcher_check_choice(fetcher);
}

jm_status_t jm_fetch_some(jm_t *jm, jm_job_t job, uint32_t first, uint32_t last,
                          const char *const *patterns, const char *folder, jm_fetched_t *fetched)
{
    jm_fetcher_t *fetcher = jm_fetcher_new(jm, job, folder);
    const Pb__JobInfo *info = fetcher_choose(fetcher, patterns);
    bool read = info && range_fetch(jm, info, (jm_range_t){first, last}, fetcher);

    return error_status(jm_fetcher_finish(fetcher, fetched) == JM_OK && read);
}

jm_status_t jm_fetch(jm_t *jm, jm_job_t job, const char *folder, jm_fetched_t *fetched)
{
    return jm_fetch_some(jm, job, 1, JM_ALL_TASKS, NULL, folder, fetched);
}
