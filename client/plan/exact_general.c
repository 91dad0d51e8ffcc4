/* Branch and bound over tasks and processors. Some best schedule has every task as early as the
 * order on its processor allows. Each such schedule is built once, in the order of its starts. */
#include "client/plan/algorithms.h"

typedef struct {
    search_t *search;
    const graph_t *graph;
    schedule_t schedule; /* a task not yet added has no processor */
    const double *tails;
    uint32_t *by_tail, *waiting;
    double ceiling;
    double *free_at;
    uint32_t *task_counts; /* by processor */
    bool is_symmetric;     /* all processors without a task are alike */
} general_t;

/* The least length if the task, which is not yet added, starts no sooner than `now`. */
static double least_length_with(const general_t *self, uint32_t task, double now)
{
    const graph_t *graph = self->graph;
    const schedule_t *schedule = &self->schedule;
    double least = INFINITY;

    for (uint32_t processor = 0; processor < graph->processors; processor++) {
        double start = MAX(now, self->free_at[processor]);

        EACH_PARENT (arc, graph, schedule->direction, task)
            if (schedule->processor[arc->task] != NONE)
                start = fmax(start, schedule->end[arc->task] +
                                        graph_delay(graph, schedule->direction, arc->data,
                                                    schedule->processor[arc->task], processor));
        least = MIN(least, start + graph_time(graph, task, processor));
        self->search->effort += 2 + graph_degree(graph, schedule->direction, task);
        if (self->is_symmetric && !self->task_counts[processor])
            break;
    }
    return least + self->tails[task] - graph->least_time[task];
}

static bool can_improve(const general_t *self, double now)
{
    const graph_t *graph = self->graph;
    double target = MIN(self->ceiling, search_target(self->search)), room = target * TOLERANCE / 4;

    self->search->effort += graph->tasks + graph->processors;
    for (uint32_t processor = 0; processor < graph->processors; processor++) {
        if (self->free_at[processor] > target)
            return false;
        room += target - MAX(now, self->free_at[processor]);
    }
    for (uint32_t i = 0; i < graph->tasks; i++) {
        uint32_t task = self->by_tail[i];

        if (self->schedule.processor[task] != NONE)
            continue;
        room -= graph->least_time[task];
        if (room < 0 || least_length_with(self, task, now) > target)
            return false;
    }
    return true;
}

/* Tasks that start together are added in the order of their numbers, after any that take no time.
 */
static bool is_in_order(const schedule_t *schedule, uint32_t depth, uint32_t task)
{
    if (depth == 0)
        return true;

    uint32_t last = schedule->order[depth - 1];

    if (schedule->start[task] != schedule->start[last])
        return schedule->start[task] > schedule->start[last];
    return task > last || schedule->end[last] == schedule->start[last];
}

// NOLINTBEGIN(misc-no-recursion)

static bool explore(general_t *self, uint32_t depth, double now);

static bool explore_placements(general_t *self, uint32_t depth, uint32_t task)
{
    const graph_t *graph = self->graph;
    schedule_t *schedule = &self->schedule;
    bool is_whole = true;

    EACH_CHILD (arc, graph, schedule->direction, task)
        self->waiting[arc->task]--;
    for (uint32_t processor = 0; is_whole && processor < graph->processors; processor++) {
        double free_at = self->free_at[processor];

        schedule->processor[task] = processor;
        schedule->order[depth] = task;
        self->free_at[processor] = schedule_append(graph, schedule, task, free_at);
        self->task_counts[processor]++;
        self->search->effort += 4 + graph_degree(graph, schedule->direction, task);
        if (is_in_order(schedule, depth, task))
            is_whole = explore(self, depth + 1, schedule->start[task]);
        self->free_at[processor] = free_at;
        if (--self->task_counts[processor] == 0 && self->is_symmetric)
            break;
    }
    schedule->processor[task] = NONE;
    EACH_CHILD (arc, graph, schedule->direction, task)
        self->waiting[arc->task]++;
    return is_whole;
}

/* Returns whether everything from this state was searched. */
static bool explore(general_t *self, uint32_t depth, double now)
{
    if (!search_goes_on(self->search))
        return false;
    if (!can_improve(self, now))
        return true;
    if (depth == self->graph->tasks) {
        schedule_retime(self->graph, &self->schedule);
        search_offer(self->search, &self->schedule);
        return true;
    }
    for (uint32_t i = 0; i < self->graph->tasks; i++) {
        uint32_t task = self->by_tail[i];

        if (self->schedule.processor[task] == NONE && !self->waiting[task] &&
            !explore_placements(self, depth, task))
            return false;
    }
    return true;
}

// NOLINTEND(misc-no-recursion)

bool exact_general(search_t *search, direction_t direction, double ceiling)
{
    const graph_t *graph = search->graph;
    general_t self = {.search = search,
                      .graph = graph,
                      .ceiling = ceiling * (1 + TOLERANCE / 2),
                      .schedule = schedule_new(graph),
                      .tails = search->bounds.tails[direction],
                      .by_tail = indexes_by_falling(search->bounds.tails[direction], graph->tasks),
                      .waiting = NEW_ARRAY(uint32_t, graph->tasks),
                      .free_at = NEW_ARRAY(double, graph->processors),
                      .task_counts = NEW_ARRAY(uint32_t, graph->processors),
                      .is_symmetric = graph->has_equal_processors && graph->has_equal_routes};

    self.schedule.direction = direction;
    for (uint32_t task = 0; task < graph->tasks; task++) {
        self.schedule.processor[task] = NONE;
        self.waiting[task] = graph_degree(graph, direction, task);
    }

    bool is_whole = explore(&self, 0, 0);

    if (is_whole) {
        double above = graph->grain ? graph->grain * (floor(ceiling / graph->grain) + 1) : ceiling;

        search->bounds.length = MIN(search->best.length, above);
    }
    schedule_clear(&self.schedule);
    free(self.by_tail);
    free(self.waiting);
    free(self.free_at);
    free(self.task_counts);
    return is_whole;
}
