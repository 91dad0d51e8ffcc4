/* Lists of attempts, in the runs that the protocol names them by. */
#pragma once

#include "common/base/wire.h"

typedef VECTOR(Pb__Holding) holdings_t;

/* Extends the last run where it can. */
void holdings_add(holdings_t *self, uint64_t job, uint32_t first, uint32_t count, uint32_t attempt);

/* Sorts the runs and joins those that touch. */
void holdings_sort(holdings_t *self);

/* For a sorted list. */
bool holdings_contain(const holdings_t *self, uint64_t job, uint32_t task, uint32_t attempt);

/* A copy, as a message's repeated field. */
Pb__Holding **holdings_export(const holdings_t *self, arena_t *arena, size_t *count);
