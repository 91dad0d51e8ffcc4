/* Things to do at a steady time. */
#pragma once

#include "jobmanager/core/state/inputs.h"

#include <bsd/sys/tree.h>

#define NEVER INT64_MAX

typedef struct alarm alarm_t;

struct alarm {
    RB_ENTRY(alarm) entry;
    int64_t at;
    uint64_t serial; /* 0 when not set */
    void (*ring)(core_t *core, alarm_t *alarm);
};

void alarm_set(core_t *core, alarm_t *alarm, int64_t at, void (*ring)(core_t *, alarm_t *));
void alarm_clear(core_t *core, alarm_t *alarm);

/* Rings those that have come due, in order. */
void alarms_ring(core_t *core);
int64_t alarms_next(const core_t *core);
