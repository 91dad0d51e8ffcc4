/* The descendants of this process. As a subreaper it keeps them all, whatever they do to leave. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

typedef bool process_filter_t(void *context, pid_t child);

/* Signals every descendant, but for the children that `spares` (which may be NULL) names and
 * theirs. Unless the signal is SIGSTOP, they all run afterwards. */
void process_tree_signal(int signal, process_filter_t *spares, void *context);
