/* What a stop leaves of a very long stdout or stderr: its start, a line that says how much was
 * dropped, and its end. That rides in the result, so it needs no room on a disk that it filled. */
#pragma once

#include "common/base/limits.h"
#include "common/base/mem.h"

#include <stdbool.h>
#include <stdint.h>

#define CUT_START (16 * KIB)
#define CUT_END (INLINE_LIMIT - CUT_START - KIB)

void cut_line_add(bytes_t *text, uint64_t dropped);

/* For a reader who has had the first `seen` bytes of the stream before it was cut, adds what they
 * lack. False if it is not cut, or if they can just read on. */
bool cut_rest_add(bytes_t *rest, const char *text, size_t size, uint64_t seen);
