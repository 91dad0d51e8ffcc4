/* A flow as the planner's problem. */
#pragma once

#include "client/lib/flow/flow.h"
#include "client/plan/plan.h"

/* Fills a problem that has at most a number of processors. With `jm`, they are the slots that are
 * ready now. */
bool flow_plan_problem(jm_t *jm, flow_t *flow, const jm_hooks_t *hooks, plan_problem_t *problem);
