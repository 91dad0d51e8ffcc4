#include "client/lib/flow/own_jobs.h"

#include <stdlib.h>
#include <string.h>

static int id_compare(const void *one, const void *other)
{
    jm_job_t first = *(const jm_job_t *)one, second = *(const jm_job_t *)other;

    return (first > second) - (first < second);
}

bool own_jobs_find(jm_t *jm, unsigned flags, const char *group, const char *name, job_ids_t *ids)
{
    const jm_listed_t *page;
    jm_status_t status;
    jm_jobs_t *jobs;
    size_t count;

    if (jm_jobs_open(jm, flags, group, &jobs) != JM_OK)
        return false;
    while ((status = jm_jobs_next(jobs, &page, &count)) == JM_OK && count > 0)
        for (size_t i = 0; i < count; i++)
            if (!name || strcmp(page[i].name, name) == 0)
                VECTOR_PUSH(*ids, page[i].id);
    jm_jobs_close(jobs);
    if (ids->count)
        qsort(ids->at, ids->count, sizeof *ids->at, id_compare);
    return status == JM_OK;
}
