/* Small random changes to a schedule's order and processors, for the local searches. */
#pragma once

#include "client/plan/search.h"

/* Changes `order` and `processor` around that place in the order, and leaves the times stale.
 * Returns the first place whose times may change. */
uint32_t move_apply(search_t *search, schedule_t *schedule, uint32_t place);

/* Works out the times from that place on, offers the schedule, and gives its cost: the length,
 * softened so that a change off the critical path counts too. Once the cost is sure to pass `limit`
 * it gives INFINITY, and the times are stale. `free_at` is room for a number a processor. */
double move_cost(search_t *search, schedule_t *schedule, uint32_t place, double limit,
                 double *free_at);
