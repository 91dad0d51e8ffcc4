/* Decides where each result file goes, so that nothing is lost. */
#pragma once

#include "client/lib/jm.h"
#include "client/lib/target.h"
#include "common/manifest.h"

typedef struct landing landing_t;

/* It keeps the pointers. */
landing_t *landing_new(jm_t *jm, jm_job_t job, const manifest_t *manifest, const target_t *target,
                       const char *folder);

/* Puts the target's draft, or a folder, in its place. */
bool landing_add(landing_t *self, const jm_task_t *task, const Pb__FileEntry *entry,
                 const content_t *content);

/* Replaces the originals, and says what was set aside. Also destroys the landing. */
bool landing_finish(landing_t **self, jm_fetched_t *fetched);
