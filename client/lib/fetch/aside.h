/* The folder jm-JOB, for what cannot have its own name. False, or NULL, sets the error. */
#pragma once

#include "client/lib/fetch/versions.h"

/* Puts all of a task's files under jm-JOB/TASK. Those that had their names give them back. */
bool aside_put_task(fetch_t *fetch, delivery_t *delivery);

/* The same for those alone that have no name here. */
bool aside_put_outsiders(fetch_t *fetch, delivery_t *delivery);

/* Moves what is at the file's name out of the way for good, and says where to. */
const char *aside_keep(fetch_t *fetch, const result_file_t *file);

/* Says that errno keeps `path` from being written. Is false. */
bool fetch_refuse_unwritten(const fetch_t *fetch, const result_file_t *file, const char *path);
