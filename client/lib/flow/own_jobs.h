/* The caller's jobs of a group, or templates of a name. */
#pragma once

#include "client/lib/connection/error.h"

typedef VECTOR(jm_job_t) job_ids_t;

/* Adds those that jm_jobs_open gives, oldest first; with a `name`, only those that have it. */
bool own_jobs_find(jm_t *jm, unsigned flags, const char *group, const char *name, job_ids_t *ids);
