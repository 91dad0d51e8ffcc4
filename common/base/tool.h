/* Another program, run to its end. Its stderr is ours, unless it is kept. */
#pragma once

#include "common/base/arena.h"
#include "common/base/fault.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *const *argv;
    const char *input;    /* may be NULL */
    int64_t time_limit;   /* 0 for none */
    bool is_told_to_stop; /* it finds a SIGTERM waiting, once it attends to signals */
    bool keeps_errors;
    char *output, *errors; /* what it printed, in the arena */
    int status;            /* its exit status, or -1 if it was killed, ran out of time or is lost */
} tool_t;

/* False if it could not be started. */
bool tool_try(arena_t *arena, tool_t *tool, fault_t *fault);
