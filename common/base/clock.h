/* The clocks, in microseconds. */
#pragma once

#include <stdint.h>

/* CLOCK_MONOTONIC: for every deadline and duration. */
int64_t clock_steady(void);

/* Since the epoch: only to show to people, since it can step. */
int64_t clock_wall(void);

/* The CPU time that the calling thread has used. */
int64_t clock_thread_cpu(void);

/* User and system time together. */
struct rusage;
int64_t clock_cpu_used(const struct rusage *usage);
