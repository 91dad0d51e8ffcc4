/* Schedules the graph backward and forward in turn, each time taking first what ended last the time
 * before. That packs the tasks tighter, and some noise in the priorities keeps it from settling.
 * One pass can change everything, so this is what improves large graphs. */
#include "client/plan/algorithms.h"

#define PASSES_A_STEP 3
#define LEAST_GUIDE_WEIGHT 0.15
#define GUIDE_WEIGHT_RANGE 0.65
#define TEMPERATURE 0.05 /* in mean task times */

typedef struct {
    search_t *search;
    double task_time;
    double *priority;
    schedule_t current, candidate;
} passes_t;

/* Replaces the candidate with one of the other direction. */
static void pass(passes_t *self, double noise, double guide_weight, bool keeps_processors)
{
    search_t *search = self->search;
    const schedule_t *last = &self->candidate;
    rule_t rule = {.direction = !last->direction,
                   .priority = self->priority,
                   .processor = keeps_processors ? last->processor : NULL,
                   .guide = guide_weight > 0 ? last : NULL,
                   .guide_weight = guide_weight};

    for (uint32_t task = 0; task < search->graph->tasks; task++)
        self->priority[task] = last->end[task] + noise * search_fraction(search);
    search_run(search, &rule, &search->trial);
    schedule_swap(&self->candidate, &search->trial);
}

static void step(passes_t *self)
{
    search_t *search = self->search;
    const graph_t *graph = search->graph;
    double noise = self->task_time * exp2(6 * search_fraction(search) - 3);
    double weight = graph->has_free_edges
                        ? 0
                        : LEAST_GUIDE_WEIGHT + GUIDE_WEIGHT_RANGE * search_fraction(search);
    double limit = self->current.length + search_leeway(search, TEMPERATURE * self->task_time);

    schedule_copy(graph, &self->candidate, &self->current);
    for (int stale = 0; stale < PASSES_A_STEP && search_goes_on(search); stale++) {
        double before = self->candidate.length;

        pass(self, noise, weight, stale == PASSES_A_STEP - 1 && !graph_is_plain(graph));
        if (noise == 0 && self->candidate.length < before * (1 - TOLERANCE))
            stale = 0;
        if (self->candidate.length <= limit) {
            schedule_copy(graph, &self->current, &self->candidate);
            limit = self->current.length;
        }
        noise = 0;
    }
}

void improve_by_passes(search_t *search)
{
    const graph_t *graph = search->graph;
    passes_t self = {.search = search,
                     .priority = NEW_ARRAY(double, graph->tasks),
                     .current = schedule_new(graph),
                     .candidate = schedule_new(graph)};

    for (uint32_t task = 0; task < graph->tasks; task++)
        self.task_time += graph->mean_time[task] / graph->tasks;
    schedule_copy(graph, &self.current, &search->best);
    while (search_goes_on(search))
        step(&self);
    free(self.priority);
    schedule_clear(&self.current);
    schedule_clear(&self.candidate);
}
