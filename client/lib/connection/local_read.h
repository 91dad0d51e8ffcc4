/* Reads a stored stream straight from the file of a manager of this machine and account. */
#pragma once

#include "client/lib/connection/cluster.h"

typedef enum {
    LOCAL_READ_DONE,     /* and checked */
    LOCAL_READ_DECLINED, /* ask for the bytes, which also shows the manager any damage */
    LOCAL_READ_FAILED,
} local_read_t;

local_read_t local_read(jm_t *jm, const Pb__FileRef *file, uint64_t size, void *buffer);
