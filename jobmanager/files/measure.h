/* What the stored files take, by job. For any thread. */
#pragma once

#include "jobmanager/core/state/inputs.h"

typedef VECTOR(folder_use_t) folder_uses_t;

/* Sorted by owner. A NULL `owners` stands for all. Files on their way in count too: blobs under a
 * key of zeroes. */
folder_uses_t files_measure(const ranges_t *owners);
