/* Gantt charts of a plan. */
#pragma once

#include "client/plan/plan.h"

#include <stdio.h>

void plan_chart_print(FILE *out, const plan_problem_t *problem, const plan_t *plan, size_t columns);
void plan_chart_draw_svg(FILE *out, const plan_problem_t *problem, const plan_t *plan);
