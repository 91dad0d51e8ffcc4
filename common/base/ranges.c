#include "common/base/ranges.h"

#include "common/base/limits.h"

#include <string.h>

/* The index of the first range that ends at or after `number`. */
static size_t range_reaching(const ranges_t *set, uint64_t number)
{
    size_t low = 0;
    size_t high = set->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (set->at[middle].last < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void ranges_splice(ranges_t *set, size_t from, size_t to, const range_t *with, size_t count)
{
    VECTOR_RESERVE(*set, count);
    memmove(set->at + from + count, set->at + to, (set->count - to) * sizeof *set->at);
    memcpy(set->at + from, with, count * sizeof *with);
    set->count = set->count - (to - from) + count;
}

void ranges_add(ranges_t *set, uint32_t first, uint32_t last)
{
    size_t from = range_reaching(set, first ? first - 1 : 0);
    size_t to = from;
    range_t merged = {first, last};

    for (; to < set->count && set->at[to].first <= (uint64_t)last + 1; to++)
        merged = (range_t){MIN(merged.first, set->at[to].first), MAX(last, set->at[to].last)};
    ranges_splice(set, from, to, &merged, 1);
}

void ranges_remove(ranges_t *set, uint32_t first, uint32_t last)
{
    size_t from = range_reaching(set, first);
    size_t to = from;
    range_t kept[2];
    size_t count = 0;

    while (to < set->count && set->at[to].first <= last)
        to++;
    if (to == from)
        return;
    if (set->at[from].first < first)
        kept[count++] = (range_t){set->at[from].first, first - 1};
    if (set->at[to - 1].last > last)
        kept[count++] = (range_t){last + 1, set->at[to - 1].last};
    ranges_splice(set, from, to, kept, count);
}

bool ranges_contain(const ranges_t *set, uint32_t number)
{
    size_t index = range_reaching(set, number);

    return index < set->count && set->at[index].first <= number;
}

const range_t *ranges_from(const ranges_t *set, uint32_t number)
{
    size_t index = range_reaching(set, number);

    return index < set->count ? &set->at[index] : NULL;
}

uint64_t ranges_size(const ranges_t *set)
{
    uint64_t size = 0;

    for (size_t i = 0; i < set->count; i++)
        size += (uint64_t)set->at[i].last - set->at[i].first + 1;
    return size;
}

Pb__Ranges ranges_view(const ranges_t *set)
{
    Pb__Ranges view = PB__RANGES__INIT;

    view.n_bounds = 2 * set->count;
    view.bounds = (uint32_t *)set->at;
    return view;
}

bool ranges_from_wire(const Pb__Ranges *wire, ranges_t *view)
{
    uint32_t before = 0;

    *view = (ranges_t){0};
    if (!wire)
        return true;
    if (wire->n_bounds % 2)
        return false;
    for (size_t i = 0; i < wire->n_bounds; i += 2) {
        if (wire->bounds[i] <= before || wire->bounds[i + 1] < wire->bounds[i])
            return false;
        before = wire->bounds[i + 1];
    }
    *view = (ranges_t){.at = (range_t *)wire->bounds, .count = wire->n_bounds / 2};
    return before <= JOB_TASKS_LIMIT;
}
