/* Runs the admin's command for what happens. For the main thread. */
#pragma once

#include "jobmanager/core/state/batch.h"

typedef struct manager manager_t;

/* Those that have come for one user, or for the admin, since the command last ran for their kind.
 */
typedef struct event_group event_group_t;

typedef VECTOR(event_group_t *) event_groups_t;

/* Logs it, and passes on its event. */
void notice_give(manager_t *manager, notice_t notice);

/* The same for a fault that is the admin's to mend. */
void event_raise(manager_t *manager, event_kind_t event, const char *format, ...) PRINTF_LIKE(3, 4);

/* `low` remembers that the admin has been told. */
void disk_low_review(manager_t *manager, bool *low, const char *folder, uint64_t free_bytes);

void events_tick(manager_t *manager);

/* Before an exit: runs what is waiting, for a few seconds at most. */
void events_finish(manager_t *manager);
