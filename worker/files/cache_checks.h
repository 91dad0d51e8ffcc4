/* Which large cache entries are known to be sound or damaged, so that each is read through once for
 * each change of it, and not for each task. workerd and its guardians share one table, beside the
 * cache's folder, of inodes and their times. What it forgets is only checked again. */
#pragma once

#include "common/base/limits.h"

#include <stdbool.h>
#include <sys/stat.h>

#define CACHE_CHECKS_LEAST (64 * KIB) /* a smaller entry is quicker to read again */

typedef enum {
    CACHE_UNCHECKED,
    CACHE_SOUND,
    CACHE_DAMAGED,
} cache_verdict_t;

typedef struct {
    int table, fd;
    struct stat status;
    cache_verdict_t verdict; /* its holder sets this, having read it through */
    bool is_unwritten;       /* it was sound, and at most its links have changed since */
} cache_check_t;

/* Takes the entry's turn, or is false while another process has it. A link to the entry changes its
 * ctime, so links are made and removed during a turn. */
bool cache_check_begin(cache_check_t *self, const char *folder, int fd);

/* Marks the entry as used just now. */
void cache_check_touch(cache_check_t *self);

void cache_check_end(cache_check_t *self);

/* For an entry that was checked as it was written. */
void cache_checks_note(const char *folder, const char *path);
