/* Keeps the sum of what each user stores on the manager. */
#pragma once

#include "jobmanager/core/state/state.h"

static inline uint64_t user_disk_used(const user_t *user)
{
    return user->disk.rows + user->disk.files;
}

/* `disk.full` follows this at the next review of quotas. */
static inline bool user_disk_is_full(const core_t *core, const user_t *user)
{
    return user->disk.limit && (user_disk_used(user) >= user->disk.limit ||
                                core->now.steady < user->disk.refused_until);
}

/* A sum that lags behind the disk never goes below zero. */
static inline uint64_t bytes_changed(uint64_t bytes, int64_t change)
{
    return (uint64_t)MAX((int64_t)bytes + change, 0);
}

static inline void user_disk_change(core_t *core, user_t *user, int64_t rows, int64_t files)
{
    user->disk.rows = bytes_changed(user->disk.rows, rows);
    user->disk.files = bytes_changed(user->disk.files, files);
    if (user_disk_is_full(core, user) != user->disk.full)
        core->quotas_review_at = 0;
}
