#include "jobmanager/core/state/alarms.h"
#include "jobmanager/core/state/state.h"

static int alarm_order(const alarm_t *a, const alarm_t *b)
{
    return a->at != b->at ? ORDER(a->at, b->at) : ORDER(a->serial, b->serial);
}

/* NOLINTBEGIN: the library's own code */
RB_GENERATE_INTERNAL(alarm_tree, alarm, entry, alarm_order, __attribute__((unused)) static)
/* NOLINTEND */

void alarm_set(core_t *core, alarm_t *alarm, int64_t at, void (*ring)(core_t *, alarm_t *))
{
    alarm_clear(core, alarm);
    if (at == NEVER)
        return;
    *alarm = (alarm_t){.at = at, .serial = ++core->alarm_serial, .ring = ring};
    RB_INSERT(alarm_tree, &core->alarms, alarm);
}

void alarm_clear(core_t *core, alarm_t *alarm)
{
    if (alarm->serial)
        RB_REMOVE(alarm_tree, &core->alarms, alarm);
    alarm->serial = 0;
}

void alarms_ring(core_t *core)
{
    alarm_t *alarm;

    while ((alarm = RB_MIN(alarm_tree, &core->alarms)) && alarm->at <= core->now.steady) {
        alarm_clear(core, alarm);
        alarm->ring(core, alarm);
    }
}

int64_t alarms_next(const core_t *core)
{
    const alarm_t *alarm = RB_MIN(alarm_tree, (struct alarm_tree *)&core->alarms);

    return alarm ? alarm->at : NEVER;
}
