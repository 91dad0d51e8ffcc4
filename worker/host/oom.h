/* Tells the kernel's kills for memory from other SIGKILLs. The count of such kills is the slot's
 * own where it has a memory cgroup. Otherwise it is the machine's, and only a recent rise counts.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *cgroup; /* NULL to use the machine's count */
    uint64_t baseline, latest;
    int64_t sampled_at;
} oom_watch_t;

/* Also makes this process's children the kernel's first choice, before workerd and others. */
oom_watch_t oom_watch_make(const char *cgroup);

/* As a task starts. It is cheap when tasks are short. */
void oom_watch_begin(oom_watch_t *self, int64_t now);

/* While it runs. Returns when to call it again. */
int64_t oom_watch_tick(oom_watch_t *self, int64_t now);

/* For a task that failed, `by_sigkill` or otherwise. */
bool oom_watch_blames(oom_watch_t *self, bool by_sigkill, int64_t now);
