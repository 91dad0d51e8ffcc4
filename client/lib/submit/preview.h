/* Asks the manager which tasks of a job with --reuse would run. That takes a job which nobody sees
 * and which runs nothing, so the answer comes from the very code that a real job meets. */
#pragma once

#include "client/lib/submit/spec.h"
#include "common/base/ranges.h"

/* Of a draft that is ready but for its files' bytes. Says why tasks would run, and adds the others
 * to `reused`. Unless `*job` is 0 it is to be destroyed, even after a failure. */
bool preview_run(jm_t *jm, const jm_spec_t *spec, draft_t *draft, jm_job_t *job, ranges_t *reused);
