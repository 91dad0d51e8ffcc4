#include "worker/host/oom.h"

#include "common/base/kernel_file.h"
#include "common/base/limits.h"

#include <stdlib.h>

#define FRESH_FOR (100 * MILLISECOND)
#define RECENT_FOR (10 * SECOND) /* a large process takes seconds to die */

static uint64_t kills_count(const oom_watch_t *self)
{
    arena_t arena = {0};
    char *text = self->cgroup ? kernel_file_read(&arena, self->cgroup, "memory.events")
                              : kernel_file_read(&arena, "/proc", "vmstat");
    const char *number = kernel_text_line(text, "oom_kill ");
    uint64_t count = number ? strtoull(number, NULL, 10) : 0;

    arena_clear(&arena);
    return count;
}

static void sample(oom_watch_t *self, int64_t now)
{
    self->latest = kills_count(self);
    self->sampled_at = now;
}

oom_watch_t oom_watch_make(const char *cgroup)
{
    arena_t arena = {0};
    bool counted = cgroup && *kernel_file_read(&arena, cgroup, "memory.events");

    arena_clear(&arena);
    kernel_file_write("/proc/self", "oom_score_adj", "500");
    return (oom_watch_t){.cgroup = counted ? cgroup : NULL, .sampled_at = -FRESH_FOR};
}

void oom_watch_begin(oom_watch_t *self, int64_t now)
{
    if (now - self->sampled_at >= FRESH_FOR)
        sample(self, now);
    self->baseline = self->latest;
}

int64_t oom_watch_tick(oom_watch_t *self, int64_t now)
{
    if (self->cgroup)
        return INT64_MAX;
    if (now - self->sampled_at >= RECENT_FOR) {
        self->baseline = self->latest;
        sample(self, now);
    }
    return self->sampled_at + RECENT_FOR;
}

bool oom_watch_blames(oom_watch_t *self, bool by_sigkill, int64_t now)
{
    if (!by_sigkill && !self->cgroup)
        return false;
    sample(self, now);
    return self->latest > self->baseline;
}
