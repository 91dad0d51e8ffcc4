/* Each user's limit on what the manager stores for them. */
#pragma once

#include "jobmanager/core/state/state.h"

/* Stops and resumes the jobs of those who have crossed their limits. */
void quotas_review(core_t *core);

/* Says that the user is at the limit, and what to do. */
char *quota_text(core_t *core, const user_t *user);

/* The bytes that the user may still add; UINT64_MAX for any. */
uint64_t quota_room(const user_t *user, bool for_result);

/* `job` is NULL if it is not yet submitted. */
void quota_on_stored(core_t *core, user_t *user, job_t *job, int64_t change);

/* A file did not fit in quota_room. `of_task` is NULL for a blob. Gives the words for its sender.
 */
char *quota_on_refused(core_t *core, user_t *user, const job_t *of_task, uint64_t size);

/* These are all the folders that count for the user. */
void quota_on_measured(core_t *core, user_t *user, const folder_use_t *folders, size_t count);
