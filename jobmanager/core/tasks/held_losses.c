#include "jobmanager/core/tasks/held_losses.h"
#include "jobmanager/core/state/outbox.h"

void held_hurry(core_t *core, held_t *held, const worker_t *asker)
{
    (void)core;
    (void)asker;
    held->hurried = true;
}

void held_on_missing(core_t *core, held_t *held)
{
    core_record(core, (record_t){.kind = RECORD_HELD_GONE, .held = held->row});
}
