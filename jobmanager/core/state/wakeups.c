/* Only notes what has changed: schedule/queues/changes.c acts on it. */
#include "jobmanager/core/state/wakeups.h"
#include "jobmanager/core/state/state.h"

void wake_scheduler(core_t *core, wakeup_t wakeup)
{
    VECTOR_PUSH(core->wakeups, wakeup);
}
