/* What the benchmark's C programs share. Each prints the seconds that its work took. */
#pragma once

#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define REQUIRE(condition) require(condition, #condition, __FILE__, __LINE__)

/* How many tasks a client hands to a peer before it waits for the answers. */
#define WINDOW 200L
#define TASK_SIZE 24

static inline void require(bool holds, const char *text, const char *file, int line)
{
    if (!holds) {
        fprintf(stderr, "%s:%d: failed: %s\n", file, line, text);
        exit(1);
    }
}

static inline double seconds_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline void true_run(void)
{
    char *argv[] = {"/bin/true", NULL};
    pid_t pid;
    int status;

    REQUIRE(posix_spawn(&pid, argv[0], NULL, NULL, argv, environ) == 0);
    REQUIRE(waitpid(pid, &status, 0) == pid && status == 0);
}

/* A peer's task is its action's first letter and a number, and its result is the same text. */
static inline size_t task_format(char task[TASK_SIZE], const char *action, long number)
{
    return (size_t)snprintf(task, TASK_SIZE, "%c%ld", action[0], number);
}

static inline void task_perform(const char *task)
{
    if (task[0] == 'c')
        true_run();
}
