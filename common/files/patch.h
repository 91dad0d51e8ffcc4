/* A patch makes a file from an earlier one, its original. It is the new file's size, and then a
 * step for each stretch of that: its length, and where it lies in the original or else
 * PATCH_LITERAL and its bytes. Numbers have eight bytes, lowest first. Nothing here checks what is
 * made: its digest does. */
#pragma once

#include "common/base/limits.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PATCH_LITERAL UINT64_MAX
#define PATCH_SHORTEST KIB /* of any stretch but the last, so that work is bounded by size */

typedef struct {
    uint64_t length, from;
} patch_step_t;

/* Where the latest read ended. Starts as all zeroes. */
typedef struct {
    patch_step_t step;
    uint64_t start;   /* of that stretch, in the new file */
    uint64_t next_at; /* of the step after it, in the patch */
} patch_cursor_t;

/* These are false with errno, which is EBADMSG or ENODATA for a patch that does not fit. */
bool patch_made_size(int patch, uint64_t *size);

/* Reads bytes of the new file. It is quickest in rising order. */
bool patch_read(patch_cursor_t *cursor, int patch, int original, void *buffer, size_t size,
                uint64_t offset);
