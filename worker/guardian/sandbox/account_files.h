/* Copies of /etc/passwd and /etc/group that also name a private uid, for its tasks to see. */
#pragma once

#include "worker/guardian/sandbox/mounts.h"

/* Writes them in the folder `top`, and adds what shows them to the list. */
bool account_files_plan(const account_t *account, const char *top, arena_t *arena, mounts_t *mounts,
                        fault_t *fault);
