/* A restart that ends no task: workerd exits once it has none, and its unit starts it again. */
#include "common/base/clock.h"
#include "common/base/log.h"
#include "worker/daemon.h"

void restart_ask(daemon_t *self)
{
    if (!self->restart_asked)
        log_info("it will restart when it has no task");
    self->restart_asked = true;
}

static int64_t longest_running(const daemon_t *self, int64_t now)
{
    Pb__Report report = PB__REPORT__INIT;
    arena_t arena = {0};
    uint64_t longest = 0;

    worker_core_list_running(self->core, &report, now, &arena);
    for (size_t i = 0; i < report.n_running; i++)
        longest = MAX(longest, report.running[i]->started);
    arena_clear(&arena);
    return (int64_t)longest;
}

int64_t restart_keep(daemon_t *self)
{
    if (!self->restart_asked || self->stopping)
        return ALARM_OFF;

    worker_status_t status = service_status(self);
    int64_t now = clock_steady();
    bool has_work = service_has_work(self);

    /* A task that has run for long may run for days yet, and the other slots are not to wait. */
    int64_t left = self->options.restart_drain - (status.busy ? longest_running(self, now) : 0);
    bool drains = !has_work || left > 0;

    if (self->desktop && desktop_set_restarting(self->desktop, drains))
        return now;
    if (has_work || (status.held && !status.welcomed))
        return status.busy && drains ? now + left : ALARM_OFF;
    log_info("restarting");
    self->stopping = self->restarts = true;
    return now;
}
