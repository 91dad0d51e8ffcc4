/* The gaps form a treap by start, so the recursion here is shallow. */
#include "client/plan/timeline.h"

#include <stdint.h>
#include <sys/param.h>

// NOLINTBEGIN(misc-no-recursion)

/* The shape of the tree depends on addresses, but no answer does. */
static uint64_t weight(const gap_t *gap)
{
    uint64_t mixed = (uintptr_t)gap * UINT64_C(0x9E3779B97F4A7C15);

    return (mixed ^ mixed >> 32) * UINT64_C(0xD6E8FEB86659FD93);
}

static gap_t *measured(gap_t *gap)
{
    gap->longest = gap->end - gap->start;
    if (gap->earlier)
        gap->longest = MAX(gap->longest, gap->earlier->longest);
    if (gap->later)
        gap->longest = MAX(gap->longest, gap->later->longest);
    return gap;
}

static gap_t *insert(gap_t *tree, gap_t *gap)
{
    if (!tree)
        return measured(gap);

    int is_earlier = gap->start < tree->start;
    gap_t **side = is_earlier ? &tree->earlier : &tree->later;
    gap_t *child = *side = insert(*side, gap);

    if (weight(child) <= weight(tree))
        return measured(tree);

    gap_t **inner = is_earlier ? &child->later : &child->earlier;

    *side = *inner;
    *inner = measured(tree);
    return measured(child);
}

static gap_t *join(gap_t *earlier, gap_t *later)
{
    if (!earlier || !later)
        return earlier ?: later;
    if (weight(earlier) > weight(later)) {
        earlier->later = join(earlier->later, later);
        return measured(earlier);
    }
    later->earlier = join(earlier, later->earlier);
    return measured(later);
}

/* Ends the gap sooner, and drops it if nothing is left. */
static gap_t *shorten(gap_t *tree, double start, double end)
{
    if (!tree)
        return NULL;
    if (start < tree->start)
        tree->earlier = shorten(tree->earlier, start, end);
    else if (start > tree->start)
        tree->later = shorten(tree->later, start, end);
    else if (end > start)
        tree->end = end;
    else
        return join(tree->earlier, tree->later);
    return measured(tree);
}

const gap_t *timeline_find_gap(const gap_t *tree, double ready, double time)
{
    for (; tree && tree->longest >= time; tree = tree->later) {
        const gap_t *found =
            ready < tree->start ? timeline_find_gap(tree->earlier, ready, time) : NULL;

        if (found)
            return found;
        if (MAX(ready, tree->start) + time <= tree->end && tree->end - tree->start >= time)
            return tree;
    }
    return NULL;
}

// NOLINTEND(misc-no-recursion)

void timeline_take(timeline_t *line, opening_t opening, double end, gap_t *spare)
{
    if (opening.gap) {
        *spare = (gap_t){.start = end, .end = opening.gap->end};
        line->gaps = shorten(line->gaps, opening.idle_since, opening.start);
    } else {
        *spare = (gap_t){.start = line->free_at, .end = opening.start};
        line->free_at = end;
    }
    if (spare->end > spare->start) {
        line->gaps = insert(line->gaps, spare);
        line->gaps_end = MAX(line->gaps_end, spare->end);
    }
}
