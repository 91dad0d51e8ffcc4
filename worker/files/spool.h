/* Where a stream waits on its way to the manager. */
#pragma once

#include "common/base/wire.h"

#include <inttypes.h>

/* To free(). A ticket numbers one attempt within a run of workerd. */
static inline char *spool_path(const char *folder, uint64_t ticket, Pb__Stream stream)
{
    return mem_format("%s/%" PRIu64 ".%u", folder, ticket, (unsigned)stream);
}
