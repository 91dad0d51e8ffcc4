/* How long a job's tasks have lately taken, wherever they ran. A small job is over before it has
 * told much, so its family speaks for it: the jobs of its kind, or those of much the same name. */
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

/* A name's digits are left out, so that run-1 and run-2 are related. Never 0. */
static uint32_t family_key(const job_t *job, kinship_t kinship)
{
    uint32_t key = job->owner;

    if (kinship == KIN_BY_KIND)
        return (key ^ (uint32_t)job->kind) ?: 1;
    for (const char *at = job->options->name; *at; at++)
        if (*at < '0' || *at > '9')
            key = key * 31 + (uint8_t)*at;
    return key ?: 1;
}

/* One family takes another's place, so that there is never more to remember. */
static family_t *family_find(core_t *core, const job_t *job, kinship_t kinship, bool claim)
{
    if (!job->kind || job->row.total > SMALL_JOB_TASKS || job->row.open)
        return NULL;

    uint32_t key = family_key(job, kinship);
    family_t *family = &core->families[kinship][key % FAMILIES_KEPT];

    if (claim && family->key != key)
        *family = (family_t){.key = key};
    return family->key == key ? family : NULL;
}

void estimates_learn(core_t *core, job_t *job, uint64_t total_time, uint32_t count)
{
    mean_add(&job->task_time, &job->samples, total_time, count);
    for (kinship_t kinship = 0; kinship < KINSHIPS; kinship++) {
        family_t *family = family_find(core, job, kinship, true);

        if (family)
            mean_add(&family->task_time, &family->samples, total_time, count);
    }
}

/* A name is weak evidence. Were a job long after all, those behind it would be passed by later
 * ones that wait on other workers, so a name counts only where there is no other. */
const family_t *family_trusted(core_t *core, const job_t *job)
{
    const family_t *family = family_find(core, job, KIN_BY_KIND, false);

    if ((!family || family->samples < SAMPLES_TRUSTED) && core->connected == 1)
        family = family_find(core, job, KIN_BY_NAME, false);
    return family && family->samples >= SAMPLES_TRUSTED ? family : NULL;
}

void family_doubt(core_t *core, const job_t *job)
{
    for (kinship_t kinship = 0; kinship < KINSHIPS; kinship++) {
        family_t *family = family_find(core, job, kinship, false);

        if (family)
            family->samples = 0;
    }
}
