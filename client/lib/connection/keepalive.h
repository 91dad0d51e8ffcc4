/* A thread that names a handle's ephemeral jobs to the manager, however busy the program is. */
#pragma once

#include "client/lib/connection/cluster.h"

/* Until the job is gone or removed, or the handle is closed. */
void keepalive_add(jm_t *jm, jm_job_t job);
void keepalive_remove(jm_t *jm, jm_job_t job);
void keepalive_stop(jm_t *jm);
