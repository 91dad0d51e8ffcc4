/* The small text files of /proc and /sys. */
#pragma once

#include "common/base/arena.h"

#include <stdbool.h>
#include <stdint.h>

/* In the arena; "" if it cannot be read. */
char *kernel_file_read(arena_t *arena, const char *folder, const char *name);

bool kernel_file_write(const char *folder, const char *name, const char *text);

/* What follows `start` on the first line that begins with it, or NULL. Cuts the text there. */
char *kernel_text_line(char *text, const char *start);

/* The microseconds in that many of the ticks that /proc counts in. */
int64_t kernel_ticks_time(int64_t ticks);
