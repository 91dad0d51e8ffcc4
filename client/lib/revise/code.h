/* The source files that a function job has in its data. Only its runner can read that, so newer
 * texts are put behind it, as jm_spec_code says. */
#pragma once

#include "client/lib/revise/revision.h"

/* One that cannot be read does not. */
bool code_differs(const Pb__CodeFile *file);

/* After the draft has its new origin. */
bool code_renew(revision_t *self);
