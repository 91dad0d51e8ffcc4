/* One daemon of the personal cluster, as a process. It is known by the lock in its state folder. */
#pragma once

#include "common/base/arena.h"

#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    const char *program, *state, *log;
} daemon_t;

/* 0 if it is not running; -1 if it is but has not yet written its id. Probing takes the lock for a
 * moment, so it must not race with a start. */
pid_t daemon_pid(const daemon_t *daemon);

/* Starts it detached, with `--state` and these arguments. Returns a pidfd, or -1. */
int daemon_start(const daemon_t *daemon, const char *const *arguments);

/* Waits up to that long; true if the process has gone. */
bool daemon_gone(int pidfd, int64_t wait);

/* Records the end of its log as the reason that it did not start. Is false. */
bool daemon_explain(const daemon_t *daemon);

/* Sends SIGTERM if it runs, and waits until it has gone. */
bool daemon_stop(const daemon_t *daemon);
