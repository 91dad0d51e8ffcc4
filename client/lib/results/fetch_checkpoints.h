#pragma once

#include "client/lib/fetch/fetch.h"
#include "common/base/ranges.h"

/* Gives the fetcher the latest checkpoints of the tasks in that range, but for those `left_out`. */
bool checkpoints_fetch(jm_t *jm, jm_job_t job, jm_range_t range, const ranges_t *left_out,
                       jm_fetcher_t *fetcher);
