/* What every user may see of a job, as JSON. */
#pragma once

#include "common/base/wire.h"

/* Appends an object in ASCII, on one line, and leaves a NUL after it. */
void jobs_write_json(bytes_t *to, const Pb__JobInfo *info);
