/* Where a job's tasks run, and the files that go with it. */
#pragma once

#include "client/lib/submit/spec.h"

/* The last step before a Submit: fills in the draft's directory, mode and manifest. */
bool ship_prepare(jm_t *jm, const jm_spec_t *spec, draft_t *draft);

/* Its step for the software or the image, which also notes the job's origin. */
bool ship_environment(jm_t *jm, draft_t *draft);

/* Its first step: the job is submitted from the current directory. */
bool ship_take_directory(draft_t *draft);
