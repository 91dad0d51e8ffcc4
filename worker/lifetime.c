/* A worker that was started for a while: until it has been idle, or until its time is up. */
#include "common/base/clock.h"
#include "common/base/log.h"
#include "worker/daemon.h"

static int64_t wall_limit(const daemon_t *self)
{
    return self->options.wall_time ? self->born_at + self->options.wall_time : ALARM_OFF;
}

int64_t lifetime_keep(daemon_t *self)
{
    if (self->stopping || (!self->options.idle_exit && !self->options.wall_time))
        return ALARM_OFF;

    bool has_work = service_has_work(self);
    int64_t now = clock_steady();

    if (has_work)
        self->idle_since = 0;
    else if (!self->idle_since)
        self->idle_since = now;
    int64_t idle_limit = self->options.idle_exit && !has_work
                             ? self->idle_since + self->options.idle_exit
                             : ALARM_OFF;
    if (now >= MIN(idle_limit, wall_limit(self))) {
        log_info("stopping: %s", now >= idle_limit ? "there is no work" : "its time is up");
        self->stopping = true;
    }
    return MIN(idle_limit, wall_limit(self));
}

uint64_t lifetime_closes_in(void *daemon, int64_t now)
{
    const daemon_t *self = daemon;
    int64_t closes_at = MIN(wall_limit(self), self->closes_at ? self->closes_at : ALARM_OFF);

    return closes_at == ALARM_OFF ? 0 : (uint64_t)MAX(closes_at - now, 1);
}
