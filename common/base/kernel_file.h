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

/* Fields of a process's or thread's `stat`, numbered as in proc(5). */
typedef enum {
    PROCESS_STAT_STATE = 3,
    PROCESS_STAT_TERMINAL = 7,
    PROCESS_STAT_TIMES = 14, /* four: user and system, its own and its ended children's */
} process_stat_t;

/* That file in `folder`, from that field on; "" if the process has gone. */
char *kernel_process_stat(arena_t *arena, const char *folder, process_stat_t from);

/* New at each start of the machine; "" if it cannot be read. */
char *kernel_boot_id(arena_t *arena);

/* The microseconds in that many of the ticks that /proc counts in. */
int64_t kernel_ticks_time(int64_t ticks);
