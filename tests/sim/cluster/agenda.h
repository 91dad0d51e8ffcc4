/* Simulated time, and all that is due in it. */
#pragma once

#include "common/base/limits.h"

#include <bsd/sys/tree.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All zeroes is one that is not set. */
typedef struct event {
    RB_ENTRY(event) entry;
    int64_t at;
    uint64_t serial;
    void (*happen)(void *subject);
    void *subject;
} event_t;

int64_t agenda_now(void);

/* Moves it if it is set already. INT64_MAX clears it, and a time in the past means now. */
void event_set(event_t *event, int64_t at, void (*happen)(void *), void *subject);
void event_after(event_t *event, int64_t delay, void (*happen)(void *), void *subject);
void event_clear(event_t *event);

/* Lets events happen until `reached` is true. False if the time `limit` comes first, as it
 * always does when `reached` is NULL. */
bool agenda_run(bool (*reached)(void), int64_t limit);

/* Back to time 0. No event may be set. */
void agenda_rewind(void);
