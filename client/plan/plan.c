/* The algorithms by name, and `auto`, in which they take turns. */
#include "client/plan/algorithms.h"

#include <strings.h>

#define FIRST_TURN_EFFORT 100000
#define LEAST_PASSES_A_TURN 8
/* Past these sizes the exact search rarely ends, so auto gives it less of the time. */
#define PLAIN_PROOF_TASKS 150
#define GENERAL_PROOF_TASKS 24
#define PROBE_TASKS 120
/* Of the way from the bound to the best length. */
#define PROBE_STEP 0.0625

typedef struct {
    const char *name;
    list_kind_t first_schedule; /* LIST_KINDS for none */
    void (*run)(search_t *search);
    bool (*run_or_refuse)(search_t *search, fault_t *fault);
} algorithm_t;

static void begin_turn(search_t *search, uint64_t effort)
{
    search->turn_ends = search->effort + effort;
}

/* A graph may be far easier from one end than from the other. */
static void take_exact_turns(search_t *search, memo_t memos[2], uint64_t effort)
{
    for (direction_t direction = FORWARD; direction <= BACKWARD; direction++) {
        begin_turn(search, effort / 2);
        if (!search_goes_on(search))
            break;
        if (graph_is_plain(search->graph))
            exact_plain(search, direction, &memos[direction]);
        else
            exact_general(search, direction, INFINITY);
    }
    search->turn_ends = ENDLESS;
}

/* Close to the bound there is little room for idle time, and so little to search. That either finds
 * a tight schedule or raises the bound. */
static void probe_bound(search_t *search, uint64_t effort)
{
    for (direction_t direction = FORWARD; direction <= BACKWARD; direction++) {
        double share = 0;

        begin_turn(search, effort / 2);
        while (search_goes_on(search) &&
               exact_general(search, direction,
                             search->bounds.length +
                                 share * (search->best.length - search->bounds.length)))
            share = MIN(1, share + PROBE_STEP);
    }
    search->turn_ends = ENDLESS;
}

static void clear_memos(memo_t memos[2])
{
    for (direction_t direction = FORWARD; direction <= BACKWARD; direction++) {
        free(memos[direction].buckets);
        free(memos[direction].words.at);
    }
}

static bool run_exact(search_t *search, fault_t *fault)
{
    memo_t memos[2] = {0};

    if (search->graph->tasks > EXACT_TASKS_LIMIT)
        return fault_set(fault, FAULT_INPUT, "takes %d tasks at most", EXACT_TASKS_LIMIT);
    for (uint64_t effort = FIRST_TURN_EFFORT; search_goes_on(search); effort *= 2)
        take_exact_turns(search, memos, effort);
    clear_memos(memos);
    return true;
}

static void try_constructions(search_t *search)
{
    bool (*const specials[])(search_t *, fault_t *) = {special_hu, special_coffman_graham,
                                                       special_interval_order};

    for (size_t i = 0; i < COUNT_OF(specials) && search_goes_on(search); i++)
        specials[i](search, &(fault_t){0});
    for (list_kind_t kind = 0; kind < LIST_KINDS; kind++)
        for (direction_t direction = kind == LIST_HEFT; direction <= BACKWARD; direction++)
            if (search_goes_on(search))
                list_schedule(search, kind, direction);
    if (!search->graph->has_free_edges && search_goes_on(search))
        cluster_merge(search);
    if (!search->graph->has_free_edges && search_goes_on(search))
        cluster_split(search);
}

/* Gives a search its turn, and a larger share from now on if it was of use. */
static void take_turn(search_t *search, void (*improve)(search_t *), uint64_t effort, double *share)
{
    double before = search->best.length;

    begin_turn(search, (uint64_t)(effort * *share));
    if (search_goes_on(search))
        improve(search);
    search->turn_ends = ENDLESS;
    *share = search->best.length < before ? MIN(1, *share * 2) : MAX(0.25, *share * 0.8);
}

static void run_auto(search_t *search)
{
    const graph_t *graph = search->graph;
    bool is_plain = graph_is_plain(graph);
    bool is_provable = graph->tasks <= (is_plain ? PLAIN_PROOF_TASKS : GENERAL_PROOF_TASKS);
    double passes_share = 1, annealing_share = is_plain ? 0.25 : 1;
    uint64_t effort = MAX(FIRST_TURN_EFFORT, search->effort * LEAST_PASSES_A_TURN);
    memo_t memos[2] = {0};

    try_constructions(search);
    for (; search_goes_on(search); effort += effort / 2) {
        take_turn(search, improve_by_passes, effort, &passes_share);
        take_turn(search, improve_by_annealing, effort, &annealing_share);
        if (!is_plain && graph->tasks <= PROBE_TASKS)
            probe_bound(search, effort / 2);
        if (graph->tasks <= EXACT_TASKS_LIMIT)
            take_exact_turns(search, memos, effort / (is_provable ? 1 : is_plain ? 4 : 32));
    }
    clear_memos(memos);
}

static const algorithm_t ALGORITHMS[] = {
    {"auto", LIST_HEFT, run_auto, NULL},
    {"hlf", LIST_HLF, NULL, NULL},
    {"lpf", LIST_LPF, NULL, NULL},
    {"lgcf", LIST_LGCF, NULL, NULL},
    {"etf", LIST_ETF, NULL, NULL},
    {"lptf", LIST_LPTF, NULL, NULL},
    {"heft", LIST_HEFT, NULL, NULL},
    {"annealing", LIST_HEFT, improve_by_annealing, NULL},
    {"tabu", LIST_HEFT, improve_by_tabu, NULL},
    {"genetic", LIST_HEFT, improve_by_breeding, NULL},
    {"cluster-merge", LIST_KINDS, cluster_merge, NULL},
    {"cluster-split", LIST_KINDS, cluster_split, NULL},
    {"hu", LIST_KINDS, NULL, special_hu},
    {"coffman-graham", LIST_KINDS, NULL, special_coffman_graham},
    {"interval-order", LIST_KINDS, NULL, special_interval_order},
    {"exact", LIST_HEFT, NULL, run_exact},
};

const char *plan_algorithm_name(size_t index)
{
    return index < COUNT_OF(ALGORITHMS) ? ALGORITHMS[index].name : NULL;
}

static const algorithm_t *find_algorithm(const char *name, fault_t *fault)
{
    for (size_t i = 0; i < COUNT_OF(ALGORITHMS); i++)
        if (strcasecmp(ALGORITHMS[i].name, name) == 0)
            return &ALGORITHMS[i];
    fault_record(fault, FAULT_INPUT, "there is no algorithm '%.60s'; choose from", name);
    for (size_t i = 0; i < COUNT_OF(ALGORITHMS); i++)
        fault_record(fault, FAULT_INPUT, "%s%s %s", fault->text, i ? "," : "", ALGORITHMS[i].name);
    return NULL;
}

static void trace_critical_path(const graph_t *graph, const schedule_t *schedule, plan_t *plan)
{
    double *rest = NEW_ARRAY(double, graph->tasks);
    uint32_t *next = NEW_ARRAY(uint32_t, graph->tasks), first = graph_from_exit(graph, FORWARD, 0);

    for (uint32_t i = 0; i < graph->tasks; i++) {
        uint32_t task = graph_from_exit(graph, FORWARD, i), processor = schedule->processor[task];

        next[task] = NONE;
        EACH_CHILD (arc, graph, FORWARD, task) {
            double length = rest[arc->task] + graph_delay(graph, FORWARD, arc->data, processor,
                                                          schedule->processor[arc->task]);

            if (length >= rest[task]) {
                rest[task] = length;
                next[task] = arc->task;
            }
        }
        rest[task] += graph_time(graph, task, processor);
        first = rest[task] >= rest[first] ? task : first;
    }
    for (uint32_t task = first; task != NONE; task = next[task])
        VECTOR_PUSH(plan->critical_path, task);
    free(rest);
    free(next);
}

static void report(search_t *search, plan_t *plan)
{
    const graph_t *graph = search->graph;
    schedule_t *best = &search->best;
    double *ranks = list_ranks(graph, FORWARD);

    schedule_sort(graph, best);
    plan->length = best->length;
    plan->is_optimal = search_is_solved(search);
    plan->lower_bound = plan->is_optimal ? best->length : search->bounds.length;
    plan->order = mem_copy(best->order, graph->tasks * sizeof *best->order);
    plan->placements = NEW_ARRAY(plan_placement_t, graph->tasks);
    for (uint32_t task = 0; task < graph->tasks; task++)
        plan->placements[task] = (plan_placement_t){best->processor[task], best->start[task],
                                                    best->end[task], ranks[task]};
    trace_critical_path(graph, best, plan);
    free(ranks);
}

static bool run(const algorithm_t *algorithm, search_t *search, fault_t *fault)
{
    if (algorithm->first_schedule != LIST_KINDS)
        list_schedule(search, algorithm->first_schedule, FORWARD);
    if (algorithm->run)
        algorithm->run(search);
    return !algorithm->run_or_refuse || algorithm->run_or_refuse(search, fault) ||
           fault_set(fault, FAULT_INPUT, "%s %s; the algorithm 'auto' takes any graph",
                     algorithm->name, fault->text);
}

bool plan_solve(const plan_problem_t *problem, const plan_options_t *options, plan_t *plan,
                fault_t *fault)
{
    const algorithm_t *algorithm = find_algorithm(options->algorithm ?: "auto", fault);
    graph_t graph = {0};
    bool is_planned = algorithm && graph_build(&graph, problem, fault);

    *plan = (plan_t){0};
    if (is_planned) {
        search_t search = search_new(&graph, options);

        is_planned = run(algorithm, &search, fault);
        if (is_planned)
            report(&search, plan);
        search_clear(&search);
    }
    graph_clear(&graph);
    return is_planned;
}

void plan_clear(plan_t *plan)
{
    free(plan->placements);
    free(plan->order);
    free(plan->critical_path.at);
    *plan = (plan_t){0};
}
