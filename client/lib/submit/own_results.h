/* What an earlier run of the same tasks brought home is no input of theirs, though the command
 * names it or it lies in an attached folder. Or no second run would ever be the same as the first.
 */
#pragma once

#include "client/lib/attach/gather.h"
#include "client/lib/submit/spec.h"

/* In doubt, as when the earlier job is gone, a file stays. */
void own_results_leave_out(const jm_spec_t *spec, const draft_t *draft, gather_t *gather);
