/* The local files that a job's program, arguments and items name. */
#pragma once

#include "client/lib/attach/gather.h"
#include "client/lib/submit/spool.h"

bool named_gather(gather_t *gather, const Pb__JobSpec *spec, const spool_t *rows);
