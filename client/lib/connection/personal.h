/* The personal cluster: a manager and a worker in one private folder, started on demand. */
#pragma once

#include "common/config/profile.h"

typedef enum {
    PERSONAL_MANAGER, /* both if the manager is missing, else neither */
    PERSONAL_BOTH,
    PERSONAL_REVIVE, /* both, unless jm_local_stop was the last word */
} personal_need_t;

/* Takes a few microseconds when they are running. */
bool personal_start(const char *folder, personal_need_t need);

bool personal_profile(const char *folder, bool may_start, profile_t *profile);
