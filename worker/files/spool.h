/* Where a stream waits on its way to the manager. */
#pragma once

#include "common/base/wire.h"

#include <inttypes.h>

/* To free(). An exec id numbers each attempt or runner that this workerd has started. */
static inline char *spool_path(const char *folder, uint64_t exec_id, Pb__Stream stream)
{
    return mem_format("%s/%" PRIu64 ".%u", folder, exec_id, (unsigned)stream);
}
