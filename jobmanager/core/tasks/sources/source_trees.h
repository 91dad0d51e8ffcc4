/* Chooses sources. Each stripe of a file spreads down a tree from its whole copies. A copy feeds at
 * most two stripes where that can be helped, so no port sends more than it receives. */
#pragma once

#include "jobmanager/core/state/sources.h"

/* Gives a source to each stripe that needs one, and a better one where its own is overloaded.
 * Unsettles any other copy that has to move for that. False if some stripe has to wait. */
bool trees_place(core_t *core, copy_t *copy, bool on_manager);
