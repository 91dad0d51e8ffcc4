/* A set of task numbers, as sorted ranges that never touch. All zeroes is the empty set, and
 * free(set.at) releases one. */
#pragma once

#include "common/base/wire.h"

typedef struct {
    uint32_t first, last;
} range_t;

typedef VECTOR(range_t) ranges_t;

void ranges_add(ranges_t *set, uint32_t first, uint32_t last);
void ranges_remove(ranges_t *set, uint32_t first, uint32_t last);
bool ranges_contain(const ranges_t *set, uint32_t number);

/* The range that holds `number`, or else the next; NULL if there is none. */
const range_t *ranges_from(const ranges_t *set, uint32_t number);
uint64_t ranges_size(const ranges_t *set);

/* The set in its wire form, pointing into it. */
Pb__Ranges ranges_view(const ranges_t *set);

/* The other way: a set that points into `wire`, to read and never to change or free.
 * False unless its bounds are ascending task numbers. NULL gives the empty set. */
bool ranges_from_wire(const Pb__Ranges *wire, ranges_t *view);
