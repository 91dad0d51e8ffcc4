/* Tasks whose large results are gathered run on one worker, unless that would end them later. */
#include "tests/sim/cases/cases.h"
#include "tests/sim/cases/graph.h"

#include <string.h>

#define WORKERS 8
#define PARTS (WORKERS * WORKERS)
#define PART (4 * MIB)
#define PART_TIME (340 * MILLISECOND) /* on a link */
#define AT_ONCE (100 * MILLISECOND)

static int64_t short_work(void)
{
    return chance_between(10, 25) * MILLISECOND;
}

static graph_task_t *gatherer_add(int64_t work, uint64_t size, size_t first, size_t step,
                                  size_t count)
{
    graph_task_t *task = graph_add(work, size, NULL);

    for (; task->input_count < count; first += step)
        task->inputs[task->input_count++] = &graph.tasks[first];
    return task;
}

static void columns_add(void)
{
    for (size_t column = 0; column < WORKERS; column++)
        gatherer_add(20 * MILLISECOND, 0, column, WORKERS, WORKERS);
}

static void moved_check(uint64_t most_parts)
{
    graph_run();
    expect(graph.moved <= most_parts * PART, "%lu parts cross a link", graph.moved / PART);
    graph_close();
}

static void shuffle_run(int64_t longest_warm_up, uint64_t most_parts)
{
    graph_open(WORKERS);
    for (int i = 0; i < WORKERS; i++)
        graph.warm_up[i] = chance_between(0, longest_warm_up);
    for (int i = 0; i < PARTS; i++)
        graph_add(short_work(), PART, NULL);
    columns_add();
    graph_submit_after(NULL, false);
    moved_check(most_parts);
}

static void shuffle_in_one_job(void)
{
    shuffle_run(0, 0);
}

/* Without regard to siblings, 56 of the 64 would move. */
static void shuffle_with_uneven_starts(void)
{
    shuffle_run(300 * MILLISECOND, PARTS / 4);
}

static void rows_submit(int64_t first_work, bool temporary, int64_t pause)
{
    for (int row = 0; row < WORKERS; row++) {
        for (int column = 0; column < WORKERS; column++)
            graph_add(row ? short_work() : first_work + short_work(), PART, NULL);
        graph_submit()->temporary = temporary;
        script_await();
        pool_run_for(chance_between(0, pause));
    }
}

static void columns_submit(void)
{
    static uint64_t rows[WORKERS] = {1, 2, 3, 4, 5, 6, 7, 8};

    columns_add();

    Pb__JobOptions *options = graph_submit();

    options->after_each = rows;
    options->n_after_each = WORKERS;
    script_await();
}

static void shuffle_of_jobs(void)
{
    graph_open(WORKERS);
    rows_submit(300 * MILLISECOND, false, 0);
    columns_submit();
    moved_check(0);
}

static void shuffle_gathered_late(void)
{
    graph_open(WORKERS);
    rows_submit(0, true, 30 * MILLISECOND);
    pool_run_for(SECOND);
    columns_submit();
    moved_check(0);
}

/* The first `count` tasks start as soon as they would with no regard to where their results go. */
static void parallel_check(size_t count, int64_t work)
{
    int64_t last = 0;

    graph_run();
    for (size_t i = 0; i < count; i++)
        last = MAX(last, graph.tasks[i].started_at - graph.tasks[0].started_at);
    expect(last <= (int64_t)(count / WORKERS - 1) * (work + 15 * MILLISECOND) + AT_ONCE,
           "the last of %zu tasks starts after %ld ms", count, last / MILLISECOND);
    graph_close();
}

static void one_gather(size_t count, int64_t work)
{
    graph_open(WORKERS);
    while (graph.count < count)
        graph_add(work, PART, NULL);
    gatherer_add(work, 0, 0, 1, count);
    graph_submit_after(NULL, false);
    parallel_check(count, work);
}

static void gather_of_long_tasks(void)
{
    one_gather(PARTS, 3 * PART_TIME);
}

static void gather_of_many_tasks(void)
{
    one_gather(INPUTS_MOST, 20 * MILLISECOND);
}

static void tree_reduction(void)
{
    graph_open(WORKERS);
    while (graph.count < PARTS)
        graph_add(3 * PART_TIME, PART, NULL);
    for (size_t next = 0; next + 1 < graph.count; next += 2)
        gatherer_add(MILLISECOND, PART, next, 1, 2);
    graph_submit_after(NULL, false);
    graph_run();

    uint32_t leaves[WORKERS] = {0};

    for (int i = 0; i < PARTS; i++)
        leaves[graph.tasks[i].host->number]++;
    for (int i = 0; i < WORKERS; i++)
        expect(leaves[i] >= PARTS / WORKERS - 2, "w%d runs %u leaves", i + 1, leaves[i]);

    int apart = 0;

    for (int i = 0; i < PARTS; i += 2)
        apart += graph.tasks[i].host != graph.tasks[i + 1].host;
    expect(apart <= WORKERS, "%d pairs of leaves run apart", apart);
    graph_close();
}

/* The sibling before it takes a minute. The later job gets no slot that the task then needs. */
static void sibling_runs_long(void)
{
    graph_open(2);
    graph_add(MINUTE, PART, NULL);
    graph_add(short_work(), PART, NULL);

    const graph_task_t *waiting = graph_add(short_work(), PART, NULL);

    gatherer_add(short_work(), 0, 0, 2, 2);
    graph_add(short_work(), 0, &graph.tasks[1]);
    graph_submit_after(NULL, false);

    const graph_task_t *later = graph_add(MINUTE, 0, NULL);

    graph_submit_after(NULL, false);
    pool_run_for(AT_ONCE);

    const Pb__JobInfo *info = script_describe(waiting->job);
    bool explained = false;

    for (size_t i = 0; i < info->n_waits_for; i++)
        explained |= strstr(info->waits_for[i], "its own will be gathered with") != NULL;
    expect(explained, "the wait is not explained");
    graph_run();
    expect(waiting->started_at < later->started_at, "a later job takes the slot");
    expect(waiting->started_at - graph.tasks[1].ended_at < PART_TIME + AT_ONCE,
           "it waits too long");
    graph_close();
}

const case_t SIBLING_CASES[] = {
    {"shuffle", shuffle_in_one_job},
    {"shuffle-uneven", shuffle_with_uneven_starts},
    {"shuffle-of-jobs", shuffle_of_jobs},
    {"shuffle-late", shuffle_gathered_late},
    {"gather-long", gather_of_long_tasks},
    {"gather-many", gather_of_many_tasks},
    {"tree", tree_reduction},
    {"long-sibling", sibling_runs_long},
    {0},
};
