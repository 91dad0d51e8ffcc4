/* Tells a command that was written for a shell, though none will see it. */
#pragma once

#include "common/base/fault.h"

/* False, with what to do, where it can hardly mean anything else. */
bool shell_hint_check(const char *const *words, size_t count, fault_t *fault);

/* The first argument that a shell would take as an operator, or NULL. */
const char *shell_hint_operator(const char *const *words, size_t count);
