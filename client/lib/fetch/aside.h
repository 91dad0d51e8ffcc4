/* The folder jm-JOB, for what cannot have its own name. False, or NULL, sets the error. */
#pragma once

#include "client/lib/fetch/versions.h"

/* Puts all of a task's files under jm-JOB/TASK. Those that had their names give them back. */
bool aside_put_task(site_t *site, delivery_t *delivery);

/* The same for those alone that have no name here. */
bool aside_put_outsiders(site_t *site, delivery_t *delivery);

/* Moves what is at the arrival's name out of the way for good, and says where to. */
const char *aside_keep(site_t *site, const arrival_t *arrival);

/* Says that errno keeps `path` from being written. Is false. */
bool site_refuse_unwritten(const site_t *site, const arrival_t *arrival, const char *path);
