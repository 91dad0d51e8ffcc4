/* Brings home the result files of all of a job's tasks that have ended. */
#include "client/lib/connection/cluster.h"

static bool tasks_fetch(const jm_t *jm, jm_fetcher_t *fetcher, jm_reader_t *reader)
{
    const jm_task_t *tasks;
    size_t count;

    while (jm_reader_next(reader, JM_FOREVER, &tasks, &count) == JM_OK) {
        if (count == 0)
            return true;
        for (size_t i = 0; i < count; i++)
            if (!cluster_go_on(jm) || jm_fetcher_add(fetcher, &tasks[i]) != JM_OK)
                return false;
    }
    return false;
}

jm_status_t jm_fetch(jm_t *jm, jm_job_t job, const char *folder, jm_fetched_t *fetched)
{
    unsigned flags = JM_SNAPSHOT | JM_ENDED_ONLY | JM_RAN_ONLY | JM_WITH(JM_FILES);
    jm_fetcher_t *fetcher = jm_fetcher_new(jm, job, folder);
    jm_reader_t *reader = NULL;
    bool read = jm_reader_open(jm, job, 1, JM_ALL_TASKS, flags, &reader) == JM_OK &&
                tasks_fetch(jm, fetcher, reader);

    jm_reader_close(reader);
    return error_status(jm_fetcher_finish(fetcher, fetched) == JM_OK && read);
}
