/* The calling thread's latest error. Inside the library a function that fails records it here and
 * returns false or NULL; a public one ends with `return error_status(...)`. */
#pragma once

#include "client/lib/jm.h"
#include "common/base/fault.h"

#define FAULT_INTERRUPTED ((fault_kind_t)JM_INTERRUPTED)

typedef struct {
    fault_t fault;
    const char *cause; /* see jm_error_cause */
} error_state_t;

/* To save and put back around a clean-up that may fail too. */
error_state_t *error_state(void);

/* Where to record a new error. */
fault_t *error_fault(void);

#define error_set(...) fault_set(error_fault(), __VA_ARGS__)

/* Puts context before the error that is there. Is false. */
bool error_prefix(const char *format, ...) PRINTF_LIKE(1, 2);

bool error_is(fault_kind_t kind);
jm_status_t error_status(bool ok);
