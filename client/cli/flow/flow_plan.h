/* A flow as the planner's problem, on the workers that are ready now. */
#pragma once

#include "client/cli/flow/flow_file.h"
#include "client/plan/plan.h"

/* For `jm plan`. With `processors`, those stand in for the workers. */
void flow_plan_read(call_t *call, const bytes_t *text, uint32_t processors,
                    plan_problem_t *problem);

/* The steps in the order to queue them in, in the flow's arena. It also tells each step of one task
 * which worker to prefer. */
size_t *flow_plan_order(call_t *call, flow_t *flow);
