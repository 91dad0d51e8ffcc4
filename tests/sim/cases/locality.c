/* Tasks go to their inputs when that ends them sooner, and only then. */
#include "tests/sim/cases/cases.h"
#include "tests/sim/cases/graph.h"

#include <string.h>

#define WORKERS 8
#define PAYLOAD (32 * MIB)
#define LINK_TIME (2700 * MILLISECOND) /* of the payload */
#define AT_ONCE (100 * MILLISECOND)

static int64_t some_work(void)
{
    return chance_spread(20 * MILLISECOND, 400 * MILLISECOND);
}

static void run_in_place(void)
{
    graph_run();
    expect(graph.moved == 0, "%lu MiB cross a link", graph.moved / MIB);
    graph_close();
}

static void chains_in_one_job(void)
{
    graph_open(WORKERS);
    for (int chain = 0; chain < WORKERS; chain++)
        graph_add(some_work(), 0,
                  graph_add(some_work(), PAYLOAD, graph_add(some_work(), PAYLOAD, NULL)));
    graph_submit_after(NULL, false);
    run_in_place();
}

static const host_t *open_with_a_loaded_worker(void)
{
    graph_open(WORKERS);

    graph_task_t *probe = graph_add(SECOND, 0, NULL);

    graph_submit()->name = "probe";
    script_await();
    graph_run();
    probe->host->outside_load = 2;
    pool_run_for(MINUTE);
    return probe->host;
}

/* No faster worker has a task to go on with, so one of them takes the last. */
static void gather_with_a_loaded_worker(void)
{
    const host_t *loaded = open_with_a_loaded_worker();
    graph_task_t *parts[WORKERS];

    for (int i = 0; i < WORKERS; i++)
        parts[i] = graph_add(SECOND, 0, NULL);

    graph_task_t *gather = graph_add(SECOND, 0, NULL);

    memcpy(gather->inputs, parts, sizeof parts);
    gather->input_count = WORKERS;
    graph_submit()->expected_time = SECOND;
    script_await();
    graph_run();
    for (int i = 0; i < WORKERS; i++)
        expect(parts[i]->host != loaded, "the loaded worker takes task %d", i + 1);
    graph_close();
}

/* The others seem faster, but each goes on with its own chain when it comes free. */
static void chains_with_a_loaded_worker(void)
{
    graph_task_t *firsts[WORKERS];

    open_with_a_loaded_worker();
    for (int chain = 0; chain < WORKERS; chain++) {
        firsts[chain] = graph_add(SECOND, PAYLOAD, NULL);
        graph_add(SECOND, 0, graph_add(SECOND, PAYLOAD, firsts[chain]));
    }
    graph_submit()->expected_time = chance_between(0, 1) ? SECOND : 0;
    script_await();
    graph_run();
    for (int chain = 1; chain < WORKERS; chain++)
        expect(firsts[chain]->started_at - firsts[0]->started_at < AT_ONCE,
               "chain %d starts %ld ms late", chain + 1,
               (firsts[chain]->started_at - firsts[0]->started_at) / MILLISECOND);
    graph_close();
}

static void chains_of_jobs(void)
{
    graph_open(WORKERS);
    for (int chain = 0; chain < WORKERS; chain++) {
        graph_task_t *before = NULL;

        for (int step = 0; step < 3; step++) {
            graph_task_t *task = graph_add(step ? some_work() : SECOND + some_work(),
                                           step < 2 ? PAYLOAD : 0, before);

            graph_submit_after(before, false);
            before = task;
        }
    }
    run_in_place();
}

/* On each worker, no task starts while one of an earlier job is ready there. */
static void order_check(void)
{
    for (const graph_task_t *a = graph.tasks; a < graph.tasks + graph.count; a++)
        for (const graph_task_t *b = a; b < graph.tasks + graph.count; b++)
            expect(a->job == b->job || a->host != b->host || a->started_at < b->started_at ||
                       a->started_at - graph_wait(a) > b->started_at - AT_ONCE,
                   "task %lu.%u passes %lu.%u", b->job, b->task, a->job, a->task);
}

static void steps_run(uint32_t chains)
{
    graph_open(WORKERS);
    for (uint32_t step = 0; step < 3; step++) {
        graph_task_t *before = step ? &graph.tasks[graph.count - chains] : NULL;

        for (uint32_t chain = 0; chain < chains; chain++)
            graph_add(chance_between(100, 300) * MILLISECOND, step < 2 ? PAYLOAD : 0,
                      before ? before + chain : NULL);
        graph_submit_after(before, true);
    }
    graph_run();
    order_check();
    run_in_place();
}

static void steps_after_each(void)
{
    steps_run(WORKERS);
}

static void steps_with_more_chains(void)
{
    steps_run((uint32_t)chance_between(WORKERS + 1, 4 * WORKERS));
}

/* An older job takes the holder for a minute as soon as the input is made. A younger one would take
 * the other worker for as long. */
static graph_task_t *behind_long_task(int64_t expected_time)
{
    graph_task_t *input = graph_add(SECOND, PAYLOAD, NULL);

    graph_submit()->on = "w1";
    script_await();
    graph_add(MINUTE, 0, NULL);

    Pb__JobOptions *options = graph_submit();

    options->on = "w1";
    options->expected_time = (uint64_t)expected_time;
    script_await();

    graph_task_t *task = graph_add(some_work(), 0, input);

    graph_submit_after(input, true);
    graph_add(MINUTE, 0, NULL);
    graph_submit_after(input, true);
    return task;
}

static void wait_check(const graph_task_t *task, int64_t least, int64_t most)
{
    graph_run();
    expect(graph_wait(task) >= least && graph_wait(task) <= most, "task %lu.%u waits %ld ms",
           task->job, task->task, graph_wait(task) / MILLISECOND);
}

static void holder_busy_for_unknown_time(void)
{
    graph_open(2);

    const graph_task_t *task = behind_long_task(0);

    pool_run_for(3 * SECOND / 2);

    const Pb__JobInfo *info = script_describe(task->job);

    expect(info->n_waits_for && strstr(info->waits_for[0], "waits for w1, which has its inputs"),
           "the wait is not explained");
    wait_check(task, SECOND / 2, LINK_TIME + AT_ONCE);
    graph_close();
}

static void holder_busy_for_known_time(void)
{
    graph_open(2);
    wait_check(behind_long_task(MINUTE), 0, AT_ONCE);
    graph_close();
}

static void fast_link_is_learnt(void)
{
    graph_open(2);
    graph.rate *= 100;
    wait_check(behind_long_task(0), SECOND / 2, LINK_TIME + AT_ONCE);
    wait_check(behind_long_task(0), 0, AT_ONCE);
    graph_close();
}

static void long_children_of_one_parent(void)
{
    graph_open(WORKERS);

    graph_task_t *parent = graph_add(some_work(), PAYLOAD, NULL);

    for (int i = 0; i < WORKERS; i++)
        graph_add(MINUTE, 0, parent);
    graph_submit_after(NULL, false);
    for (int i = 1; i <= WORKERS; i++)
        wait_check(parent + i, 0, LINK_TIME / 3);
    graph_close();
}

/* They are prefetched wherever the input has arrived. */
static void short_children_of_one_parent(void)
{
    graph_open(4);

    graph_task_t *parent = graph_add(MILLISECOND, MIB, NULL);

    while (graph.count < 2000)
        graph_add(2 * MILLISECOND, 0, parent);
    graph_submit_after(NULL, false);
    graph_run();
    expect(agenda_now() - parent->ended_at < 3 * SECOND / 2,
           "a second of work for each worker takes %ld ms",
           (agenda_now() - parent->ended_at) / MILLISECOND);
    graph_close();
}

static void attachment_draws_a_job(void)
{
    static uint8_t digest[DIGEST_SIZE] = {1};
    Pb__FileRef blob = PB__FILE_REF__INIT;

    graph_open(WORKERS);
    blob.job = 1;
    blob.digest = (ProtobufCBinaryData){sizeof digest, digest};

    graph_task_t *first = graph_add(SECOND, 0, NULL);

    graph_submit()->on = ONE_OF(char *, "w3", "w5", "w8");
    script_await();
    pool_run_for(AT_ONCE);
    graph_locate(first->host, blob, PAYLOAD, PB__LOCATE__STATE__WHOLE);
    pool_run_for(2 * SECOND);

    graph_task_t *second = graph_add(SECOND, 0, NULL);

    graph_submit()->largest_blob = blob.digest;
    script_await();
    graph_run();
    expect(second->host == first->host, "the job goes to %s", second->host->port.name);
    graph_close();
}

const case_t LOCALITY_CASES[] = {
    {"chains", chains_in_one_job},
    {"chains-loaded", chains_with_a_loaded_worker},
    {"gather-loaded", gather_with_a_loaded_worker},
    {"chains-of-jobs", chains_of_jobs},
    {"steps", steps_after_each},
    {"more-chains", steps_with_more_chains},
    {"busy-unknown", holder_busy_for_unknown_time},
    {"busy-known", holder_busy_for_known_time},
    {"fast-link", fast_link_is_learnt},
    {"long-children", long_children_of_one_parent},
    {"short-children", short_children_of_one_parent},
    {"attachment", attachment_draws_a_job},
    {0},
};
