/* The personal cluster: a manager and a worker in one private folder, started on demand. */
#pragma once

#include "client/lib/connection/cluster.h"

/* Takes a few microseconds when they are running. */
bool personal_start(const char *folder, personal_need_t need);

bool personal_profile(const char *folder, bool may_start, profile_t *profile);

/* Fills the report, with its text in the arena. It starts nothing. */
void personal_describe(arena_t *arena, jm_local_report_t *report);
