#include "jobmanager/core/state/task_sizes.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

#define TASKS 100000U

static job_t job_make(void)
{
    return (job_t){.row.total = TASKS, .own_extras = mem_zeroed(sizeof(job_extras_t))};
}

static void job_release(job_t *job)
{
    free(job->extras->large_items.at);
    free(job->extras->large_inputs.at);
    free(job->own_extras);
}

START_TEST(one_large_task_shortens_only_its_own_run)
{
    job_t job = job_make();

    task_sizes_note_items(&job, (range_t){500, 500}, MIB);
    task_sizes_note_inputs(&job, TASKS, 8 * TASKS);
    ck_assert_uint_eq(task_sizes_fit(&job, 1, 1000, KIB), 499);
    ck_assert_uint_eq(task_sizes_fit(&job, 500, 1000, KIB), 1);
    ck_assert_uint_eq(task_sizes_fit(&job, 501, TASKS - 500, KIB), TASKS - 501);
    job_release(&job);
}
END_TEST

START_TEST(many_large_tasks_take_bounded_memory_and_are_never_underrated)
{
    job_t job = job_make();

    for (uint32_t task = 10; task <= TASKS; task += 10)
        task_sizes_note_items(&job, (range_t){task, task}, 100 + task * 7919 % MIB);
    ck_assert_uint_le(job.extras->large_items.count, 1024);
    for (uint32_t task = 10; task <= TASKS; task += 10)
        ck_assert_uint_ge(task_sizes_bytes(&job, (range_t){task, task}), 100 + task * 7919 % MIB);
    job_release(&job);
}
END_TEST

UNIT_MAIN("task sizes", one_large_task_shortens_only_its_own_run,
          many_large_tasks_take_bounded_memory_and_are_never_underrated)
