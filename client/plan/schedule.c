#include "client/plan/schedule.h"

schedule_t schedule_new(const graph_t *graph)
{
    return (schedule_t){.length = INFINITY,
                        .processor = NEW_ARRAY(uint32_t, graph->tasks),
                        .start = NEW_ARRAY(double, graph->tasks),
                        .end = NEW_ARRAY(double, graph->tasks),
                        .order = NEW_ARRAY(uint32_t, graph->tasks)};
}

void schedule_clear(schedule_t *schedule)
{
    free(schedule->processor);
    free(schedule->start);
    free(schedule->end);
    free(schedule->order);
}

void schedule_copy(const graph_t *graph, schedule_t *to, const schedule_t *from)
{
    to->direction = from->direction;
    to->length = from->length;
    memcpy(to->processor, from->processor, graph->tasks * sizeof *to->processor);
    memcpy(to->start, from->start, graph->tasks * sizeof *to->start);
    memcpy(to->end, from->end, graph->tasks * sizeof *to->end);
    memcpy(to->order, from->order, graph->tasks * sizeof *to->order);
}

typedef struct {
    const schedule_t *schedule;
    const uint32_t *position;
} sorting_t;

/* Tasks that take no time can share a moment with their children. */
static int compare_times(const void *left, const void *right, void *context)
{
    const sorting_t *sorting = context;
    const schedule_t *schedule = sorting->schedule;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

    if (schedule->start[a] != schedule->start[b])
        return schedule->start[a] < schedule->start[b] ? -1 : 1;
    if (schedule->end[a] != schedule->end[b])
        return schedule->end[a] < schedule->end[b] ? -1 : 1;

    int forward = (int)sorting->position[a] - (int)sorting->position[b];

    return schedule->direction == FORWARD ? forward : -forward;
}

void schedule_sort(const graph_t *graph, schedule_t *schedule)
{
    qsort_r(schedule->order, graph->tasks, sizeof *schedule->order, compare_times,
            &(sorting_t){schedule, graph->position});
}

void schedule_retime(const graph_t *graph, schedule_t *schedule)
{
    double *free_at = NEW_ARRAY(double, graph->processors);

    schedule->length = 0;
    for (uint32_t i = 0; i < graph->tasks; i++) {
        uint32_t task = schedule->order[i], processor = schedule->processor[task];

        free_at[processor] = schedule_append(graph, schedule, task, free_at[processor]);
        schedule->length = MAX(schedule->length, free_at[processor]);
    }
    free(free_at);
}

void schedule_turn(const graph_t *graph, schedule_t *schedule)
{
    schedule_sort(graph, schedule);
    for (uint32_t low = 0, high = graph->tasks - 1; low < high; low++, high--) {
        uint32_t task = schedule->order[low];

        schedule->order[low] = schedule->order[high];
        schedule->order[high] = task;
    }
    schedule->direction = !schedule->direction;
    schedule_retime(graph, schedule);
}
