/* Groups of jobs with dependencies and weights, against the ideal in which work is a fluid and the
 * members that are ready divide every slot by weight. */
#include "tests/sim/studies/pool.h"

#include <math.h>
#include <stdio.h>

#define MEMBERS 4
#define SLOTS_A_HOST 8
#define TASK_TIME (10 * SECOND) /* give or take 10% */
#define TOLERANCE 0.02

typedef struct {
    const char *name;
    unsigned after[MEMBERS]; /* bit M: it waits for member M */
} shape_t;

static const shape_t shapes[] = {
    {"chain", {0, 1, 2, 4}},
    {"fork", {0, 1, 1, 1}},
    {"diamond", {0, 1, 1, 2 | 4}},
    {"independent", {0}},
};

static const uint32_t tasks_a_slot[MEMBERS] = {40, 60, 30, 50};
static const uint32_t weightings[][MEMBERS] = {{1, 1, 1, 1}, {1, 4, 1, 2}};

static struct {
    uint64_t left[MEMBERS], all_left;
    int64_t began;
    double ended[MEMBERS];
} group;

static void ideal_find(const shape_t *shape, const uint32_t *weights, double *ended)
{
    double left[MEMBERS], now = 0;

    for (int m = 0; m < MEMBERS; m++)
        left[m] = (double)tasks_a_slot[m] * TASK_TIME;
    for (unsigned done = 0; done != (1U << MEMBERS) - 1;) {
        double all_weights = 0, step = INFINITY; /* of work for each unit of weight */
        unsigned ready = 0;

        for (int m = 0; m < MEMBERS; m++) {
            if (done >> m & 1 || shape->after[m] & ~done)
                continue;
            ready |= 1U << m;
            all_weights += weights[m];
            step = fmin(step, left[m] / weights[m]);
        }
        now += step * all_weights;
        for (int m = 0; m < MEMBERS; m++) {
            if (ready >> m & 1) {
                left[m] -= step * weights[m];
                done |= (unsigned)(left[m] < 1) << m;
                ended[m] = now;
            }
        }
    }
}

static void on_start(run_t *run)
{
    run->work = TASK_TIME * (0.9 + 0.2 * chance_fraction());
}

static void on_end(const run_t *run)
{
    group.all_left--;
    if (--group.left[pool_label(run)] == 0)
        group.ended[pool_label(run)] = (double)(agenda_now() - group.began);
}

static bool group_has_ended(void)
{
    return group.all_left == 0;
}

static void group_run(uint32_t workers, const shape_t *shape, const uint32_t *weights)
{
    static const workload_t workload = {.start = on_start, .end = on_end};

    chance_seed(1);
    pool_open(pool_settings(), &workload);
    for (uint32_t i = 0; i < workers; i++)
        pool_add_host(SLOTS_A_HOST);

    port_t *user = pool_add_user();

    pool_await_all();
    group.began = agenda_now();
    for (size_t m = 0; m < MEMBERS; m++) {
        Pb__JobOptions options = PB__JOB_OPTIONS__INIT;
        uint64_t after[MEMBERS];

        options.group = "study";
        options.weight = weights[m];
        options.after = after;
        for (size_t earlier = 0; earlier < m; earlier++)
            if (shape->after[m] >> earlier & 1)
                after[options.n_after++] = earlier + 1;
        group.all_left += group.left[m] = (uint64_t)tasks_a_slot[m] * workers * SLOTS_A_HOST;
        pool_submit(user, options, (uint32_t)group.left[m], m);
    }
    pool_run_until(group_has_ended);
    pool_close();
}

/* Any schedule that keeps the slots busy ends on time, so each member's end is judged too. */
static bool case_run(uint32_t workers, const shape_t *shape, const uint32_t *weights)
{
    double ideal[MEMBERS], ideal_end = 0, end = 0, furthest = 0;

    ideal_find(shape, weights, ideal);
    group_run(workers, shape, weights);
    for (int m = 0; m < MEMBERS; m++) {
        ideal_end = fmax(ideal_end, ideal[m]);
        end = fmax(end, group.ended[m]);
        furthest = fmax(furthest, fabs(group.ended[m] / ideal[m] - 1));
    }
    printf("%-12s %u:%u:%u:%u %7.0f s %7.0f s %7.2f%% %15.2f%%\n", shape->name, weights[0],
           weights[1], weights[2], weights[3], ideal_end / SECOND, end / SECOND,
           100 * (end / ideal_end - 1), 100 * furthest);
    return end / ideal_end - 1 <= TOLERANCE && furthest <= TOLERANCE;
}

bool study_groups(uint32_t workers)
{
    bool met = true;

    printf("%-12s %7s %9s %9s %8s %16s\n", "", "weights", "ideal", "took", "over",
           "furthest member");
    for (size_t s = 0; s < COUNT_OF(shapes); s++)
        for (size_t w = 0; w < COUNT_OF(weightings); w++)
            met &= case_run(workers, &shapes[s], weightings[w]);
    return met;
}
