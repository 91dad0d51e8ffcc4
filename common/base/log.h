/* The daemons' log: a line a call on stderr, with control characters replaced. Any thread. */
#pragma once

#include "common/base/arena.h"

void log_info(const char *format, ...) PRINTF_LIKE(1, 2);
void log_fault(const char *format, ...) PRINTF_LIKE(1, 2);

/* The latest few log_fault lines, oldest first, copied into the arena. */
char **log_recent_faults(arena_t *arena, size_t *count);

/* How many faults were ever logged, to tell when the recent ones have changed. */
unsigned long log_fault_total(void);

/* The lines that it still has after the first `*seen`, which becomes the number of the last. */
char **log_lines_after(arena_t *arena, unsigned long *seen, size_t *count);
