/* The hours of the week in which a worker runs tasks, by the local clock. */
#pragma once

#include "common/base/fault.h"

#include <time.h>

#define DAY_MINUTES (24 * 60)
#define WEEK_MINUTES (7 * DAY_MINUTES)

typedef struct {
    bool open[WEEK_MINUTES]; /* from Sunday's first minute */
} hours_t;

/* Adds hours such as "nights and weekends" or "Mon-Fri 6pm-8am; Sat, Sun". */
bool hours_add(hours_t *self, const char *text, fault_t *fault);

bool hours_include(const hours_t *self, time_t moment);

/* When hours_include next changes; 0 if it never does. */
time_t hours_next_change(const hours_t *self, time_t moment);
