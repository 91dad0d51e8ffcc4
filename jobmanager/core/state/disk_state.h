/* What keeps the manager from storing, and how that is said. */
#pragma once

#include <stdbool.h>

typedef enum {
    DISK_FINE,
    DISK_FULL, /* no new work is taken or handed out */

    /* In these a commit keeps failing, so nothing is acknowledged. */
    DISK_STUCK, /* for lack of room */
    DISK_LOCKED,
    DISK_DAMAGED,
    DISK_FAILING,
} disk_t;

#define RESTORE_ADVICE "restore a backup into an empty folder with 'jobmanagerd --restore FILE'"

typedef struct {
    const char *state;             /* for nodestatus */
    const char *subject, *problem; /* "the SUBJECT of ... is PROBLEM" */
    const char *advice;
} disk_words_t;

const disk_words_t *disk_words(disk_t disk);

static inline bool disk_is_stuck(disk_t disk)
{
    return disk >= DISK_STUCK;
}

static inline bool disk_is_full(disk_t disk)
{
    return disk == DISK_FULL || disk == DISK_STUCK;
}
