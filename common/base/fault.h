/* An error for a person: what failed, on what, and what to do. */
#pragma once

#include "common/base/mem.h"

#include <stdbool.h>

/* The values are the exit statuses of jm. */
typedef enum {
    FAULT_NONE = 0,
    FAULT_FAILED = 1,
    FAULT_INPUT = 2,
    FAULT_MANAGER = 3, /* unreachable, or it refused */
    FAULT_TIMEOUT = 4,
} fault_kind_t;

typedef struct {
    fault_kind_t kind;
    char text[1024];
} fault_t;

void fault_record(fault_t *fault, fault_kind_t kind, const char *format, ...) PRINTF_LIKE(3, 4);

/* Is false, so that a function can end with `return fault_set(...)`. "%m" gives errno's text.
 * The old text may be among the arguments. */
#define fault_set(...) (fault_record(__VA_ARGS__), fault_false())

static inline bool fault_false(void)
{
    return false;
}
