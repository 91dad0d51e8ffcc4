/* Which files the guardian's descendants are writing. */
#pragma once

#include "worker/guardian/checkpoint/file_set.h"

/* Sets each file's `writer`. Called as the task's account, since root may lack the capability to
 * look into another's process. */
void writers_find(file_set_t *set);

/* Stops them all, and waits a little for those that are still in a system call. */
void writers_freeze(void);
void writers_thaw(void);
