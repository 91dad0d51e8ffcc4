/* Problems from the text of a file: STG, WfFormat, or the planner's own JSON. */
#pragma once

#include "client/plan/plan.h"

typedef struct {
    uint32_t processors; /* if not 0, that many of speed 1 at rate 1 replace the file's machine */
    double rate;         /* if not 0, replaces the machine's */
} plan_overrides_t;

/* `text` has a NUL after its end. Clear the problem whether or not this succeeds. */
bool plan_read(const char *text, size_t size, plan_overrides_t overrides, plan_problem_t *problem,
               fault_t *fault);
