#include "client/lib/connection/meter.h"

#include "common/base/clock.h"
#include "common/base/units.h"

#include <stdlib.h>

#define FIRST_DRAW (500 * MILLISECOND)
#define DRAW_INTERVAL (100 * MILLISECOND)
#define FIRST_NOTICE (3 * SECOND) /* if much is left */
#define MUCH_LEFT (15 * SECOND)
#define NOTICE_INTERVAL (30 * SECOND)
#define RATE_TIME SECOND
#define BREAK_TIME (250 * MILLISECOND)

/* Transfers that follow each other without a break count as one long one. */
static _Thread_local struct {
    int64_t began, ended, shown;
} run;

meter_t meter_begin(const jm_t *jm, uint64_t total)
{
    int64_t now = clock_steady();

    if (now - run.ended > BREAK_TIME)
        run.began = run.shown = now;
    return (meter_t){jm, total, .began = now};
}

/* In bytes a second; 0 until it is known. */
static double meter_rate(const meter_t *self, uint64_t done, int64_t now)
{
    if (now - self->pass_began >= RATE_TIME)
        return (double)(done - MIN(done, self->pass_from)) * SECOND /
               (double)(now - self->pass_began);
    if (self->before > 0 && now - self->began >= RATE_TIME)
        return (double)self->before * SECOND / (double)(now - self->began);
    return 0;
}

static bool is_due(const meter_t *self, int64_t now, double left)
{
    if (self->jm->progress_hook)
        return now - run.began >= FIRST_DRAW && now - run.shown >= DRAW_INTERVAL;
    return now - run.shown >=
           (run.shown == run.began && left * SECOND >= MUCH_LEFT ? FIRST_NOTICE : NOTICE_INTERVAL);
}

void meter_show(meter_t *self, const char *verb, const char *name, uint64_t done)
{
    int64_t now = clock_steady();

    if (verb != self->verb || self->before != self->pass_before) {
        self->verb = verb;
        self->pass_before = self->before;
        self->pass_from = done;
        self->pass_began = now;
    }

    uint64_t all = self->before + done, total = MAX(self->total, all);
    double rate = meter_rate(self, done, now), left = rate >= 1 ? (double)(total - all) / rate : 0;
    bytes_t line = {0};

    if (!is_due(self, now, left))
        return;
    run.shown = now;
    bytes_format(&line, "%s %s: %s", verb, name, units_size(all).text);
    if (self->total)
        bytes_format(&line, " of %s", units_size(total).text);
    if (rate >= 1)
        bytes_format(&line, ", %s/s", units_size((uint64_t)rate).text);
    if (left >= 1)
        bytes_format(&line, ", %s left", units_duration((int64_t)left * SECOND).text);
    self->drawn = self->jm->progress_hook;
    if (self->drawn)
        self->jm->progress_hook(self->jm->hooks.context, (char *)line.at);
    else
        cluster_notice(self->jm, "%s", (char *)line.at);
    free(line.at);
}

void meter_end(meter_t *self)
{
    run.ended = clock_steady();
    if (self->drawn)
        self->jm->progress_hook(self->jm->hooks.context, NULL);
    self->drawn = false;
}

void jm_set_progress_hook(jm_t *jm, void (*hook)(void *context, const char *line))
{
    jm->progress_hook = hook;
}
