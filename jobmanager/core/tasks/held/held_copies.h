/* When a held result is copied to the manager, and when it is discarded instead. */
#pragma once

#include "jobmanager/core/state/held.h"

/* Something has happened that may change the orders. They are also reviewed as time passes. */
void copies_review_soon(core_t *core);

/* Orders the copy at once, if someone waits for it. */
void copy_order_if_urgent(core_t *core, held_t *held);

/* Its tasks' inputs are about to travel, or its last results: background copies wait a little. */
void copies_defer(core_t *core, job_t *job);
