#include "client/lib/flow/flow_links.h"

#include "common/base/text.h"
#include "common/base/units.h"

#include <stdlib.h>
#include <string.h>

typedef enum {
    UNSEEN,
    ON_PATH,
    PLACED,
} visit_t;

typedef struct {
    size_t step, next_wait;
} frame_t;

static int name_compare(const void *one, const void *other)
{
    return strcmp((*(const step_t *const *)one)->shown.name,
                  (*(const step_t *const *)other)->shown.name);
}

static bool refuse_unknown(const flow_t *flow, const char *name)
{
    text_guess_t guess = {.typed = name};

    for (size_t i = 0; i < flow->steps.count; i++)
        text_guess_offer(&guess, flow->steps.at[i].shown.name);
    if (guess.best)
        return error_set(FAULT_INPUT, "there is no step '%s': did you mean '%s'?", name,
                         guess.best);
    return error_set(FAULT_INPUT, "there is no step '%s'", name);
}

static bool refuse_duplicate(flow_t *flow, const step_t *one, const step_t *other)
{
    flow_point_at(flow, MAX(one->line, other->line));
    return error_set(FAULT_INPUT, "step '%s' is a duplicate of that in line %u: rename one",
                     one->shown.name, MIN(one->line, other->line));
}

static bool wait_resolve(flow_t *flow, const step_t **by_name, const step_t *step, wait_t *wait)
{
    const step_t *key = &(step_t){.shown.name = wait->name};
    const step_t **found =
        bsearch(&key, by_name, flow->steps.count, sizeof(step_t *), name_compare);

    flow_point_at(flow, wait->line);
    if (!found)
        return refuse_unknown(flow, wait->name);

    uint32_t tasks = (*found)->shown.outline.tasks;

    wait->step = (size_t)(*found - flow->steps.at);
    if (wait->kind == WAIT_EACH && tasks != step->shown.outline.tasks)
        return error_set(FAULT_INPUT,
                         "after_each matches task with task, but '%s' has %u and '%s' has %u: use "
                         "after to wait for the whole step",
                         step->shown.name, step->shown.outline.tasks, wait->name, tasks);
    if (wait->task > tasks)
        return error_set(FAULT_INPUT, "step '%s' has no task %u: its tasks are 1 to %u", wait->name,
                         wait->task, tasks);
    return true;
}

static bool refuse_cycle(flow_t *flow, const frame_t *path, size_t depth, const wait_t *closing)
{
    bytes_t names = {0};

    while (path->step != closing->step) {
        path++;
        depth--;
    }
    for (size_t i = 0; i < depth; i++) {
        const char *name = flow->steps.at[path[i].step].shown.name;

        bytes_append(&names, name, strlen(name));
        bytes_append(&names, " -> ", strlen(" -> "));
    }
    flow_point_at(flow, closing->line);
    fault_record(error_fault(), FAULT_INPUT, "these steps wait for each other in a cycle: %.*s%s",
                 (int)names.count, (const char *)names.at, closing->name);
    free(names.at);
    return false;
}

static bool steps_order(flow_t *flow)
{
    size_t count = flow->steps.count, placed = 0;
    visit_t *visits = arena_alloc(&flow->arena, count * sizeof *visits);
    frame_t *path = arena_alloc(&flow->arena, count * sizeof *path);

    memset(visits, 0, count * sizeof *visits);
    flow->order = arena_alloc(&flow->arena, count * sizeof *flow->order);
    for (size_t start = 0; start < count; start++) {
        path[0] = (frame_t){start, 0};
        for (size_t depth = visits[start] == UNSEEN; depth > 0;) {
            frame_t *top = &path[depth - 1];
            const step_t *step = &flow->steps.at[top->step];

            if (top->next_wait == step->waits.count) {
                visits[top->step] = PLACED;
                flow->order[placed++] = top->step;
                depth--;
                continue;
            }

            const wait_t *wait = &step->waits.at[top->next_wait++];

            visits[top->step] = ON_PATH;
            if (visits[wait->step] == ON_PATH)
                return refuse_cycle(flow, path, depth, wait);
            if (visits[wait->step] == UNSEEN)
                path[depth++] = (frame_t){wait->step, 0};
        }
    }
    return true;
}

bool flow_link(flow_t *flow)
{
    size_t count = flow->steps.count;
    const step_t **by_name = arena_alloc(&flow->arena, count * sizeof(step_t *));

    for (size_t i = 0; i < count; i++)
        by_name[i] = &flow->steps.at[i];
    qsort(by_name, count, sizeof(step_t *), name_compare);
    for (size_t i = 1; i < count; i++)
        if (name_compare(&by_name[i - 1], &by_name[i]) == 0)
            return refuse_duplicate(flow, by_name[i - 1], by_name[i]);
    for (step_t *step = flow->steps.at; step < flow->steps.at + count; step++)
        for (size_t i = 0; i < step->waits.count; i++)
            if (!wait_resolve(flow, by_name, step, &step->waits.at[i]))
                return false;
    return steps_order(flow);
}
