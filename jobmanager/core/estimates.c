/* How long a job's tasks have lately taken, wherever they ran. A small job is over before it has
 * told much, so its family speaks for it. */
#include "jobmanager/core/pace.h"

#define ESTIMATE_MEMORY 32U
#define SMALL_JOB_TASKS 16
#define SAMPLES_TRUSTED 8

static void mean_add(int64_t *mean, uint32_t *samples, uint64_t total_time, uint32_t count)
{
    uint64_t remembered = MIN(*samples, ESTIMATE_MEMORY);
    uint64_t renewed = ((uint64_t)*mean * remembered + total_time) / (remembered + count);

    *mean = (int64_t)MAX(renewed, 1);
    *samples = MIN(*samples + count, JOB_TASKS_LIMIT);
}

/* Without the name's digits, so that run-1 and run-2 are related. Never 0. */
static uint32_t family_key(const job_t *job)
{
    uint32_t key = job->owner;

    for (const char *at = job->options->name; *at; at++)
        if (*at < '0' || *at > '9')
            key = key * 31 + (uint8_t)*at;
    return key ?: 1;
}

/* One family takes another's place, so that there is never more to remember. */
static family_t *family_find(core_t *core, const job_t *job, bool claim)
{
    if (!job->kind || job->row.total > SMALL_JOB_TASKS || job->row.open)
        return NULL;

    uint32_t key = family_key(job);
    family_t *family = &core->families[key % FAMILIES_KEPT];

    if (claim && family->key != key)
        *family = (family_t){.key = key};
    return family->key == key ? family : NULL;
}

void estimates_learn(core_t *core, job_t *job, uint64_t total_time, uint32_t count)
{
    family_t *family = family_find(core, job, true);

    mean_add(&job->task_time, &job->samples, total_time, count);
    if (family)
        mean_add(&family->task_time, &family->samples, total_time, count);
}

const family_t *family_trusted(core_t *core, const job_t *job)
{
    const family_t *family = family_find(core, job, false);

    return family && family->samples >= SAMPLES_TRUSTED ? family : NULL;
}

void family_doubt(core_t *core, const job_t *job)
{
    family_t *family = family_find(core, job, false);

    if (family)
        family->samples = 0;
}
