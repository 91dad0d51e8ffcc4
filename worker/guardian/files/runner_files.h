/* The guardian's side of a shipped runner's directory. Each function task gets its files and gives
 * its results as a command does, by the same code. */
#pragma once

#include "common/base/fault.h"
#include "common/base/wire.h"
#include "common/task/runner_protocol.h"

struct guardian;

typedef struct {
    frames_t runner;
    int changes; /* inotify, on each folder */
    bool unwatched;
    bool has_begun;     /* the runner has started up, and asked for its first job's files */
    int results;        /* the runner's own pipe to workerd, which it leaves alone while it waits */
    Pb__Reason failure; /* SUCCEEDED unless `fault` ends the runner */
    fault_t fault;
} runner_files_t;

/* `theirs` get what is to be the runner's RUNNER_FILES_FD and RUNNER_CHANGES_FD. False leaves the
 * cause in errno. It is to be closed either way. */
bool runner_files_open(runner_files_t *self, int results, int theirs[2]);
void runner_files_close(runner_files_t *self);

/* Answers what the process has asked. False if it has gone, or must be ended for `failure`. */
bool runner_files_serve(runner_files_t *self, struct guardian *guardian, pid_t runner);

/* Takes result files for the runner's current task. */
bool runner_files_send(void *self, const bytes_t *bytes, fault_t *fault);
