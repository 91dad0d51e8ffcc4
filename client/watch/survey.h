/* What one pass over all jobs shows, in memory that grows only with the number of flows. */
#pragma once

#include "client/cli/output/report.h"

/* {unended: [JOB], ended: [JOB], jobs: COUNTS, tasks: COUNTS, unended_tasks: COUNTS,
 *  waiting: {USER: TASKS}, flows: [{user, group, jobs: COUNTS, tasks: COUNTS}]}
 * COUNTS are by state, with a `total`. `unended` is the first `shown` of the queue, and running
 * ones up to twice that. `ended` is a quarter as many, from the latest to end. Flows that go on are
 * first.
 */
jm_status_t survey_take(jm_t *jm, size_t shown, json_t **survey);

/* {jobs: [JOB], count} for one user's group. `is_own` lets the manager pick them out. */
jm_status_t survey_flow(jm_t *jm, const char *user, const char *group, bool is_own, json_t **flow);
