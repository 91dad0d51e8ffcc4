/* A runner's wait for the worker to read what a task has printed. It also tells whether the task
 * has changed its directory's files, so that a task which does neither costs one system call. */
#pragma once

#include <stdbool.h>

typedef struct {
    int pipes[2]; /* stdout and stderr, which a task may redirect */
    int events;   /* epoll, or -1 if the pipes could not be opened for reading */
    bool shipped;
} runner_output_t;

void runner_output_open(runner_output_t *self, bool shipped);
void runner_output_close(runner_output_t *self);

/* Returns once both pipes are empty. True if files may have changed. */
bool runner_output_await(const runner_output_t *self);
