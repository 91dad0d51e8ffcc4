/* Gantt charts of a plan. */
#pragma once

#include "client/lib/jm.h"

#include <stdio.h>

void plan_chart_print(FILE *out, const jm_plan_t *plan, size_t columns);
void plan_chart_draw_svg(FILE *out, const jm_plan_t *plan);
