/* What the rest of the library may ask of a feed. */
#pragma once

#include "client/lib/jm.h"

/* With JM_FEED_RESUME: how many tasks the job had when it was joined. */
uint32_t feed_passed_over(const jm_feed_t *feed);
