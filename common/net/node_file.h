/* What each daemon publishes in the runtime directory, so that nodestatus needs no manager. */
#pragma once

#include "common/base/wire.h"

/* Cheap enough for once a second: it writes only when the status has changed. Best effort. */
void node_file_publish(const Pb__NodeStatus *status);
void node_file_withdraw(void);

/* The statuses of this host's live daemons, in the arena. */
Pb__NodeStatus **node_file_list(arena_t *arena, size_t *count);
