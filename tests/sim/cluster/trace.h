/* Tells what happens in a run, and ends the program when a check fails. */
#pragma once

#include "common/base/wire.h"

extern bool tracing;

/* What a failure or a crash prints last: how to see it again. */
void trace_set_replay(const char *format, ...) PRINTF_LIKE(1, 2);

void trace_line(const char *format, ...) PRINTF_LIKE(1, 2);
void trace_message(const char *from, const char *to, const void *message);
_Noreturn void trace_failure(const char *format, ...) PRINTF_LIKE(1, 2);

#define trace(...) (tracing ? trace_line(__VA_ARGS__) : (void)0)
#define expect(condition, ...) ((condition) ? (void)0 : trace_failure(__VA_ARGS__))
