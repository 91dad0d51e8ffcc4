/* jm plan. */
#include "client/cli/command_table.h"
#include "client/cli/commands/job_input.h"
#include "client/cli/output/plan_chart.h"
#include "client/cli/output/report.h"
#include "common/base/clock.h"
#include "common/base/limits.h"

#include <sys/stat.h>
#include <unistd.h>

#define DEFAULT_TIME_LIMIT 1
#define PATH_NAMES_SHOWN 20
#define DEFAULT_COLUMNS 100

static jm_graph_t *read_graph(invocation_t *invocation)
{
    uint32_t processors = invocation_count(invocation, "processors", JM_PROCESSORS_LIMIT, 0);
    const char *rate = invocation_flag(invocation, "rate");
    uint64_t bytes_a_second = 0;
    fault_t fault = {0};
    jm_graph_t *graph;

    if (rate && (!units_parse_size(rate, &bytes_a_second, &fault) || !bytes_a_second))
        invocation_refuse(invocation, "--rate: %s",
                          fault.kind ? fault.text : "it must be 1 or more");
    job_input_must(&FLOW_COMMAND, jm_graph_open(invocation->operands.at[0], processors,
                                                (double)bytes_a_second, &CONSOLE_HOOKS, &graph));
    if (jm_graph_needs_cluster(graph))
        must(jm_graph_use_cluster(invocation_connect(invocation, 0), graph));
    return graph;
}

static bool is_past_deadline(void *deadline, uint64_t effort)
{
    (void)effort;
    return console_interrupted() || clock_steady() >= *(const int64_t *)deadline;
}

static void print_json(const invocation_t *invocation, const jm_plan_t *plan)
{
    json_t *tasks = json_array(), *path = json_array();

    for (size_t i = 0; i < plan->task_count; i++) {
        const jm_planned_t *place = &plan->tasks[i];

        json_array_append_new(tasks, json_pack("{ss si sf sf}", "id", plan->tasks[i].name,
                                               "processor", (int)place->processor, "start",
                                               place->start, "end", place->end));
    }
    for (size_t i = 0; i < plan->critical_count; i++)
        json_array_append_new(path, json_string(plan->tasks[plan->critical_path[i]].name));

    json_t *report =
        json_pack("{sf sf sb so so}", "makespan", plan->length, "lower_bound", plan->lower_bound,
                  "proven_optimal", plan->is_optimal, "critical_path", path, "tasks", tasks);

    report_print_if_asked(invocation, report);
    json_decref(report);
}

/* A long path loses its middle. */
static const char *path_text(arena_t *arena, const jm_plan_t *plan)
{
    size_t count = plan->critical_count;
    const char *text = "";

    for (size_t i = 0; i < count; i++) {
        if (i == PATH_NAMES_SHOWN / 2 && count > PATH_NAMES_SHOWN + 1) {
            text = arena_format(arena, "%s -> (%zu more)", text, count - PATH_NAMES_SHOWN);
            i = count - PATH_NAMES_SHOWN / 2;
        }
        text = arena_format(arena, "%s%s%s", text, i ? " -> " : "",
                            plan->tasks[plan->critical_path[i]].name);
    }
    return text;
}

static void print_plan(invocation_t *invocation, const jm_plan_t *plan)
{
    uint32_t processors = plan->processors;

    console_print("Tasks          %zu, on %u processor%s", plan->task_count, processors,
                  plural(processors));
    console_print("Length         %.10g%s", plan->length,
                  plan->is_optimal ? " (proven optimal)" : "");
    if (plan->is_optimal)
        console_print("Lower bound    %.10g", plan->lower_bound);
    else
        console_print("Lower bound    %.10g (a better plan could save %.2g%% at most)",
                      plan->lower_bound, 100 * (1 - plan->lower_bound / plan->length));
    console_print("Critical path  %s", path_text(&invocation->arena, plan));
    putchar('\n');
    plan_chart_print(stdout, plan, console_width(STDOUT_FILENO) ?: DEFAULT_COLUMNS);
}

static void write_chart(const char *path, const jm_plan_t *plan)
{
    FILE *file = fopen(path, "we");

    if (file)
        plan_chart_draw_svg(file, plan);
    if (!file || ferror(file) || fclose(file) != 0)
        console_fail(JM_INVALID, "cannot write '%s': %m", path);
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;

    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static int run_plan(invocation_t *invocation)
{
    const char *seed = invocation_flag(invocation, "seed"),
               *chart = invocation_flag(invocation, "gantt");
    double limit = invocation_duration(invocation, "time-limit", DEFAULT_TIME_LIMIT);
    int64_t deadline = clock_steady() + (int64_t)(limit * SECOND);
    jm_plan_options_t options = {.algorithm = invocation_flag(invocation, "algorithm"),
                                 .should_stop = is_past_deadline,
                                 .context = &deadline};
    const jm_plan_t *plan;
    fault_t fault = {0};

    if (seed && !units_parse_count(seed, 0, UINT64_MAX, &options.seed, &fault))
        invocation_refuse(invocation, "--seed: %s", fault.text);
    if (chart && is_same_file(chart, invocation->operands.at[0]))
        invocation_refuse(invocation,
                          "--gantt would overwrite the graph itself; name another file");

    jm_graph_t *graph = read_graph(invocation);

    console_catch_interrupts();
    must(jm_plan(graph, &options, &plan));
    if (invocation_flag(invocation, "json"))
        print_json(invocation, plan);
    else
        print_plan(invocation, plan);
    if (chart)
        write_chart(chart, plan);
    jm_graph_close(graph);
    return JM_OK;
}

const command_t PLAN_COMMAND = {
    .name = "plan",
    .operands = "FILE",
    .summary = "Find a short schedule for a graph of tasks",
    .details =
        "FILE is a flow file, which is planned in seconds on the workers that are ready now, or a "
        "graph in STG form, WfFormat 1.5, or JSON with tasks, edges and a machine. The "
        "plan comes with a lower bound, the critical path and a Gantt chart. Ctrl-C ends "
        "the search and prints the best plan so far.\n"
        "The algorithm auto tries the others in turn, and stops once its plan is proven "
        "optimal. List schedulers: hlf, lpf, lgcf, etf, lptf, heft. Searches: annealing, "
        "tabu, genetic, exact. Clustering: cluster-merge, cluster-split. Exact for tasks of "
        "one length: hu (trees), coffman-graham (two processors), interval-order.",
    .examples = WORDS("jm plan graph.json --gantt plan.svg",
                      "jm plan graph.stg --processors 4 --algorithm heft",
                      "jm plan montage.json --processors 16 --rate 100M --time-limit 10s"),
    .flags = FLAGS(
        {.name = "processors",
         .value_name = "N",
         .help = "N processors of speed 1 at rate 1, instead of the file's machine"},
        {.name = "rate",
         .value_name = "SIZE",
         .help = "the data that a link moves in a unit of time (for WfFormat, bytes a second; "
                 "by default its files move at once)"},
        {.name = "algorithm", .value_name = "NAME", .help = "how to plan (default auto)"},
        {.name = "time-limit", .value_name = "TIME", .help = "how long to search (default 1s)"},
        {.name = "seed", .value_name = "N", .help = "for the random choices (default 0)"},
        {.name = "gantt", .value_name = "FILE.svg", .help = "also draw the chart in this file"},
        JSON_FLAG),
    .least = 1,
    .most = 1,
    .run = run_plan,
};
