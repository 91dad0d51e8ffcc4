/* When a processor is idle: after its last task, and in the gaps before that. Finding and taking a
 * place cost the logarithm of the number of gaps. */
#pragma once

#include <stddef.h>

typedef struct gap {
    double start, end;
    double longest; /* in this subtree */
    struct gap *earlier, *later;
} gap_t;

/* All zeroes is an empty one. */
typedef struct {
    double free_at;
    double gaps_end; /* no gap ends later */
    gap_t *gaps;
} timeline_t;

typedef struct {
    double start, idle_since;
    const gap_t *gap; /* NULL after the last task */
} opening_t;

const gap_t *timeline_find_gap(const gap_t *tree, double ready, double time);

/* The first place for a task of that time. */
static inline opening_t timeline_find(const timeline_t *line, double ready, double time)
{
    const gap_t *gap = line->gaps && ready + time <= line->gaps_end
                           ? timeline_find_gap(line->gaps, ready, time)
                           : NULL;
    double since = gap ? gap->start : line->free_at;

    return (opening_t){since > ready ? since : ready, since, gap};
}

/* `spare` is room for the one gap that this may make. */
void timeline_take(timeline_t *line, opening_t opening, double end, gap_t *spare);
