/* The descendants of this process. As a subreaper it keeps them all, whatever they do to leave. */
#pragma once

#include "common/base/limits.h"
#include "common/base/mem.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef VECTOR(pid_t) pids_t;

/* For what a task leaves behind to end by itself, as a `>(gzip)` at the end of its input does. */
#define LEFTOVER_WAIT (500 * MILLISECOND)

pids_t process_tree_children(void);

/* That process and its descendants, each after its parent. */
pids_t process_tree_list(pid_t root);

/* The CPU time that they have used, with that of those that have ended. */
int64_t process_tree_cpu_time(pid_t root);

typedef bool process_filter_t(void *context, pid_t child);

/* Signals every descendant, but for the children that `spares` (which may be NULL) names and
 * theirs. Unless the signal is SIGSTOP, they all run afterwards. */
void process_tree_signal(int signal, process_filter_t *spares, void *context);
