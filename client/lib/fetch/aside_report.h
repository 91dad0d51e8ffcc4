/* Tells the user what a fetch put aside: a line for each reason. */
#pragma once

#include "client/lib/fetch/delivery.h"

/* All zeroes is empty. */
typedef struct {
    jm_fetched_t fetched;
    struct {
        uint64_t count;
        uint64_t others;          /* that went along, to stay with those */
        const char *path, *place; /* of the first */
    } reasons[WHY_COUNT];
} aside_report_t;

void aside_report_add(aside_report_t *self, const delivery_t *delivery);

/* Leaves out what is in `said`, and adds to that. Until the last time, each reason is said once. */
void aside_report_say(const aside_report_t *self, const jm_t *jm, aside_report_t *said, bool last);
