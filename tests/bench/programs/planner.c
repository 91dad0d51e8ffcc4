/* The quality of plans: on made graphs, and with a FOLDER on FOLDER/stg against its best-known.csv.
 * Every plan is validated. */
#include "client/plan/input.h"
#include "common/base/fs.h"
#include "tests/unit/plan_graphs.h"
#include "tests/unit/plan_validator.h"

#include <err.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define USAGE                                                                                      \
    "usage: planner [-a ALGORITHM] [-t SECONDS] [-c] [-n GRAPHS] [FOLDER]\n"                       \
    "  -c  count CPU time, for a busy machine\n"                                                   \
    "  -n  made graphs of each kind (default 5)"

static clockid_t clock_id = CLOCK_MONOTONIC;
static double limit = 1;

typedef struct {
    double length, bound, seconds;
    bool is_optimal;
} result_t;

static double now(void)
{
    struct timespec time;

    clock_gettime(clock_id, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static bool is_late(void *began, uint64_t effort)
{
    (void)effort;
    return now() - *(double *)began >= limit;
}

static result_t solve(const plan_problem_t *problem, const char *algorithm)
{
    double began = now();
    plan_options_t options = {.algorithm = algorithm, .should_stop = is_late, .context = &began};
    fault_t fault;
    plan_t plan;

    if (!plan_solve(problem, &options, &plan, &fault))
        errx(1, "%s", fault.text);

    result_t result = {plan.length, plan.lower_bound, now() - began, plan.is_optimal};
    const char *flaw = plan_flaw(problem, &plan);

    if (flaw)
        errx(1, "%s", flaw);
    plan_clear(&plan);
    return result;
}

static bytes_t read_stg_file(const char *folder, const char *name)
{
    char *path = mem_format("%s/stg/%s", folder, name);
    bytes_t text = {0};
    fault_t fault;

    if (!fs_read_file(path, 1 << 30, &text, &fault))
        errx(1, "%s", fault.text);
    free(path);
    return text;
}

static void measure_stg(const char *folder, const char *algorithm)
{
    bytes_t table = read_stg_file(folder, "best-known.csv");
    int cases = 0, matched = 0, open = 0, beaten = 0, proven = 0;
    double seconds = 0;
    char *rest = (char *)table.at;

    strsep(&rest, "\n");
    for (char *row; (row = strsep(&rest, "\n")) && strchr(row, ',');) {
        const char *name = strsep(&row, ",");
        plan_overrides_t overrides = {.processors = strtoul(row, &row, 10)};
        double bound = strtod(row + 1, &row), best = strtod(row + 1, &row);
        bytes_t text = read_stg_file(folder, name);
        plan_problem_t problem;
        fault_t fault;

        if (!plan_read((char *)text.at, text.count, overrides, &problem, &fault))
            errx(1, "%s: %s", name, fault.text);

        result_t result = solve(&problem, algorithm);

        if (result.length < bound || result.bound > best)
            errx(1, "%s on %u: %g, bound %g contradicts the published figures", name,
                 overrides.processors, result.length, result.bound);
        if (result.length > best || !result.is_optimal)
            printf("%s on %u: %g, bound %g; best known %g\n", name, overrides.processors,
                   result.length, result.bound, best);
        cases++;
        matched += result.length <= best;
        open += bound < best;
        beaten += result.length < best;
        proven += result.is_optimal;
        seconds += result.seconds;
        plan_problem_clear(&problem);
        free(text.at);
    }
    printf("STG: %d of %d match or beat the best known; %d of %d open ones beaten; %d proven; "
           "%.1f s\n",
           matched, cases, beaten, open, proven, seconds);
    free(table.at);
}

/* Mean excess over the optimum if the graphs are planted, else over the planner's own bound. */
static void measure_kind(const char *algorithm, int count, bool is_planted, uint32_t tasks,
                         uint32_t processors, double ratio)
{
    double excess = 0, heft_excess = 0, seconds = 0;
    int reached = 0;

    for (int seed = 1; seed <= count; seed++) {
        double best = 0;
        plan_problem_t problem =
            is_planted ? graphs_planted(seed, tasks, processors, ratio, &best)
                       : graphs_random(seed, tasks, processors, 8 * processors, 2, ratio);

        graphs_shuffle(&problem, seed);

        result_t heft = solve(&problem, "heft"), result = solve(&problem, algorithm);

        best = is_planted ? best : result.bound;
        if (result.bound > best)
            errx(1, "a bound of %g is over the optimum of %g", result.bound, best);
        excess += 100 * (result.length / best - 1) / count;
        heft_excess += 100 * (heft.length / best - 1) / count;
        seconds += heft.seconds / count;
        reached += result.length == best;
        plan_problem_clear(&problem);
    }
    printf("%-8s %7u %10u %5g %8.2f%% %8.4f %8.2f%% %5d/%d\n", is_planted ? "planted" : "random",
           tasks, processors, ratio, heft_excess, seconds, excess, reached, count);
    fflush(stdout);
}

static void measure_made(const char *algorithm, int count)
{
    static const struct {
        bool is_planted;
        uint32_t tasks, processors;
        double ratio;
    } KINDS[] = {
        {true, 50, 4, 1},   {true, 50, 4, 10},    {true, 200, 8, 1},    {true, 200, 8, 10},
        {true, 1000, 8, 0}, {true, 1000, 8, 1},   {true, 1000, 8, 10},  {false, 16, 4, 5},
        {false, 100, 4, 5}, {false, 1000, 16, 0}, {false, 1000, 16, 5}, {false, 100000, 16, 1},
    };

    printf("graphs     tasks processors ratio      heft  seconds %9s optimal\n", algorithm);
    for (size_t i = 0; i < COUNT_OF(KINDS); i++)
        measure_kind(algorithm, count, KINDS[i].is_planted, KINDS[i].tasks, KINDS[i].processors,
                     KINDS[i].ratio);
}

int main(int count, char **arguments)
{
    const char *algorithm = "auto";
    int graphs = 5;

    for (int flag; (flag = getopt(count, arguments, "a:t:n:c")) != -1;)
        if (flag == 'a')
            algorithm = optarg;
        else if (flag == 't')
            limit = strtod(optarg, NULL);
        else if (flag == 'n')
            graphs = (int)strtol(optarg, NULL, 10);
        else if (flag == 'c')
            clock_id = CLOCK_PROCESS_CPUTIME_ID;
        else
            errx(2, USAGE);
    if (optind < count)
        measure_stg(arguments[optind], algorithm);
    if (graphs > 0)
        measure_made(algorithm, graphs);
    return 0;
}
