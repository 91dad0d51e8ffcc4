/* Finds slow ports from the progress of fetches, so that they hold up nobody else. */
#pragma once

#include "jobmanager/core/state/sources.h"

/* Before `received` is changed. */
void pace_note_progress(core_t *core, stripe_t *stripe, uint64_t received);

/* After both stripes' progress is noted. Unsettles those whom a verdict concerns. */
void pace_judge(core_t *core, copy_t *copy);

static inline bool pace_is_slow(const core_t *core, const pace_t *pace)
{
    return pace->slow_until > core->now.steady;
}

static inline bool node_is_slow(const core_t *core, const node_t *node)
{
    return pace_is_slow(core, &node->receives) || pace_is_slow(core, &node->sends);
}
