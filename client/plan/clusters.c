/* Clustering first decides which tasks share a processor, and only then when they run. */
#include "client/plan/algorithms.h"

#define CLUSTERS_A_PROCESSOR 4

/* The heaviest cluster first, each goes to the processor that would be done with it soonest.
 * `cluster` gives each task a number below that of the tasks. */
static void try_clusters(search_t *search, const uint32_t *cluster, const double *ranks)
{
    const graph_t *graph = search->graph;
    double *load = NEW_ARRAY(double, graph->tasks), *busy = NEW_ARRAY(double, graph->processors);
    uint32_t *next = NEW_ARRAY(uint32_t, graph->tasks), *first = NEW_ARRAY(uint32_t, graph->tasks);
    uint32_t *placed = NEW_ARRAY(uint32_t, graph->tasks);

    memset(first, 0xFF, graph->tasks * sizeof *first);
    for (uint32_t task = 0; task < graph->tasks; task++) {
        load[cluster[task]] += graph->mean_time[task];
        next[task] = first[cluster[task]];
        first[cluster[task]] = task;
    }
    uint32_t *heaviest = indexes_by_falling(load, graph->tasks);

    for (uint32_t i = 0; i < graph->tasks; i++) {
        uint32_t head = first[heaviest[i]], chosen = 0;
        double soonest = INFINITY;

        for (uint32_t processor = 0; head != NONE && processor < graph->processors; processor++) {
            double done = busy[processor];

            for (uint32_t task = head; task != NONE; task = next[task])
                done += graph_time(graph, task, processor);
            if (done < soonest) {
                soonest = done;
                chosen = processor;
            }
        }
        for (uint32_t task = head; task != NONE; task = next[task]) {
            placed[task] = chosen;
            busy[chosen] = soonest;
        }
    }
    search_run(search, &(rule_t){.priority = ranks, .processor = placed}, &search->trial);
    free(load);
    free(busy);
    free(next);
    free(first);
    free(placed);
    free(heaviest);
}

static uint32_t leader_of(uint32_t *leader, uint32_t task)
{
    while (leader[task] != task)
        task = leader[task] = leader[leader[task]];
    return task;
}

static void merge_up_to(const graph_t *graph, const uint32_t *edges, double most, uint32_t *leader)
{
    double *load = mem_copy(graph->mean_time, graph->tasks * sizeof *load);

    for (uint32_t task = 0; task < graph->tasks; task++)
        leader[task] = task;
    for (size_t i = 0; i < graph->problem->edges.count; i++) {
        const plan_edge_t *edge = &graph->problem->edges.at[edges[i]];
        uint32_t a = leader_of(leader, edge->from), b = leader_of(leader, edge->to);

        if (a != b && load[a] + load[b] <= most) {
            leader[b] = a;
            load[a] += load[b];
        }
    }
    for (uint32_t task = 0; task < graph->tasks; task++)
        leader[task] = leader_of(leader, task);
    free(load);
}

/* From one cluster a task, joins the ends of the heaviest edges while the load stays under a limit.
 * The limits run from a processor's fair share of the work, down and then up. */
void cluster_merge(search_t *search)
{
    static const double SHARES[] = {1.02, 0.51, 0.26, 0.13, 0.06, 1.2, 1.5, 2.1, 4.2, INFINITY};
    const graph_t *graph = search->graph;
    size_t edge_count = graph->problem->edges.count, tried = 0;
    double *data = NEW_ARRAY(double, edge_count), *ranks = list_ranks(graph, FORWARD), work = 0;
    uint32_t *leader = NEW_ARRAY(uint32_t, graph->tasks);

    for (size_t i = 0; i < edge_count; i++)
        data[i] = graph->problem->edges.at[i].data;
    for (uint32_t task = 0; task < graph->tasks; task++)
        work += graph->mean_time[task];

    uint32_t *edges = indexes_by_falling(data, edge_count);

    do {
        merge_up_to(graph, edges, SHARES[tried] * work / graph->processors, leader);
        try_clusters(search, leader, ranks);
    } while (++tried < COUNT_OF(SHARES) && search_goes_on(search));
    free(data);
    free(ranks);
    free(leader);
    free(edges);
}

/* The tasks in a row that keeps heavy edges short: each next one is at the heaviest edge of the
 * latest task that has a neighbour left. */
static uint32_t *lay_out(const graph_t *graph)
{
    uint32_t *row = NEW_ARRAY(uint32_t, graph->tasks), count = 0;
    bool *is_laid = NEW_ARRAY(bool, graph->tasks);
    VECTOR(uint32_t) stack = {0};
    heap_t neighbours = {0};

    for (uint32_t i = 0; i < graph->tasks; i++)
        VECTOR_PUSH(stack, graph_from_exit(graph, FORWARD, i));
    while (stack.count) {
        uint32_t task = stack.at[--stack.count];

        if (is_laid[task])
            continue;
        is_laid[task] = true;
        row[count++] = task;
        for (direction_t direction = FORWARD; direction <= BACKWARD; direction++)
            EACH_PARENT (arc, graph, direction, task)
                heap_push(&neighbours, -arc->data, arc->task);
        while (neighbours.count)
            VECTOR_PUSH(stack, heap_pop(&neighbours));
    }
    free(is_laid);
    free(stack.at);
    free(neighbours.at);
    return row;
}

/* Where to cut row[from..to): near the middle of its load, where little communication crosses.
 * `index` is each task's place in the row. */
static uint32_t find_cut(const graph_t *graph, const uint32_t *row, const uint32_t *index,
                         uint32_t from, uint32_t to)
{
    double load = 0, before = 0, crossing = 0, best = INFINITY;
    uint32_t cut = from + 1;

    for (uint32_t i = from; i < to; i++)
        load += graph->mean_time[row[i]];
    for (uint32_t i = from; i + 1 < to; i++) {
        before += graph->mean_time[row[i]];
        for (direction_t direction = FORWARD; direction <= BACKWARD; direction++)
            EACH_PARENT (arc, graph, direction, row[i])
                if (index[arc->task] >= from && index[arc->task] < to)
                    crossing +=
                        (index[arc->task] > i ? 1 : -1) * route_delay(graph->mean_route, arc->data);

        double score = (crossing + load) / (before * (load - before));

        if (score < best) {
            best = score;
            cut = i + 1;
        }
    }
    return cut;
}

/* From one cluster of all tasks, cuts every cluster in two, again and again. */
void cluster_split(search_t *search)
{
    const graph_t *graph = search->graph;
    uint32_t *row = lay_out(graph), *index = NEW_ARRAY(uint32_t, graph->tasks);
    uint32_t *cluster = NEW_ARRAY(uint32_t, graph->tasks); /* named by its first place in the row */
    double *ranks = list_ranks(graph, FORWARD);

    for (uint32_t i = 0; i < graph->tasks; i++)
        index[row[i]] = i;
    try_clusters(search, cluster, ranks);
    for (uint32_t count = 1;
         count < CLUSTERS_A_PROCESSOR * graph->processors && search_goes_on(search); count *= 2) {
        for (uint32_t from = 0, to = 0; from < graph->tasks; from = to) {
            while (to < graph->tasks && cluster[row[to]] == from)
                to++;
            for (uint32_t cut = find_cut(graph, row, index, from, to), i = cut; i < to; i++)
                cluster[row[i]] = cut;
        }
        try_clusters(search, cluster, ranks);
    }
    free(row);
    free(index);
    free(cluster);
    free(ranks);
}
