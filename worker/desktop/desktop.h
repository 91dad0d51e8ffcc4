/* A worker on somebody's own machine: it keeps to its hours, and gives way to the owner. */
#pragma once

#include "worker/core/core.h"
#include "worker/desktop/rules.h"
#include "worker/host/load_monitor.h"

typedef struct desktop desktop_t;

/* Looks once before it returns, so that no task starts out of hours. It keeps *closes_at at the
 * steady time when the hours next end, or 0. */
desktop_t *desktop_new(loop_t *loop, worker_core_t *core, load_monitor_t *monitor,
                       const desktop_rules_t *rules, int64_t *closes_at);
void desktop_destroy(desktop_t **self);

/* Takes a copy of the rules. */
void desktop_configure(desktop_t *self, const desktop_rules_t *rules);

/* One more reason to take no tasks, which leaves those that run alone; NULL for none. */
void desktop_set_fault(desktop_t *self, const char *fault);

/* Fills in `hours`, by the coming week's clock. */
void desktop_describe_hours(const desktop_t *self, arena_t *arena, Pb__Power *power);

/* Like a fault. Is true if that is a change. */
bool desktop_set_restarting(desktop_t *self, bool restarting);

bool desktop_rules_apply(const desktop_rules_t *rules);
