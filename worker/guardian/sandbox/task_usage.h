/* Measures what a guardian's running task or runner takes of the disk and of memory. */
#pragma once

#include "worker/guardian/guardian.h"

/* In bytes. */
typedef struct {
    uint64_t files; /* in its scratch and temporary folders, with or without a name */
    uint64_t home;  /* of a private uid, whose other tasks share it */
    uint64_t memory;
    uint64_t group; /* in the /dev/shm that its job's members share: both files and memory */
} task_usage_t;

/* What is not asked for is 0. */
task_usage_t task_usage_measure(const guardian_t *guardian, bool files, bool memory);
