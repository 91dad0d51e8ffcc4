#include "worker/desktop/desktop.h"

#include "common/base/clock.h"
#include "common/base/limits.h"
#include "common/base/log.h"
#include "worker/desktop/hours.h"
#include "worker/desktop/owner.h"
#include "worker/host/priority.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LOOK_INTERVAL SECOND

struct desktop {
    loop_t *loop;
    worker_core_t *core;
    load_monitor_t *monitor;
    alarm_t alarm;
    desktop_rules_t rules; /* without the texts of its hours */

    hours_t hours;
    bool has_hours;
    time_t minute, changes_at; /* the second was worked out in the first */
    int64_t *closes_at;

    sd_bus *bus;
    int64_t owner_until; /* the owner counts as gone from then */
    int64_t yielded_at;  /* 0 while the owner is gone */
    const char *sign;
    char *fault;
    bool restarting;
};

/* NULL within its hours. */
static const char *hours_look(desktop_t *self, int64_t now, arena_t *arena)
{
    int64_t wall = clock_wall();
    time_t second = wall / SECOND;
    char opening[32] = "";
    struct tm local;

    *self->closes_at = 0;
    if (!self->has_hours)
        return NULL;
    if (self->minute != second / 60) {
        tzset();
        self->minute = second / 60;
        self->changes_at = hours_next_change(&self->hours, second);
    }
    if (hours_include(&self->hours, second)) {
        *self->closes_at = self->changes_at ? now + self->changes_at * SECOND - wall : 0;
        return NULL;
    }
    strftime(opening, sizeof opening, "%a %H:%M", localtime_r(&self->changes_at, &local));
    return arena_format(arena, "its hours begin on %s", opening);
}

static void owner_note(desktop_t *self, int64_t seen_at, const char *sign)
{
    self->owner_until = MAX(self->owner_until, seen_at + self->rules.yield_resume);
    self->sign = self->yielded_at ? self->sign : sign;
}

/* NULL while the owner is gone. */
static const char *owner_look(desktop_t *self, int64_t now)
{
    const desktop_rules_t *rules = &self->rules;
    int64_t silence;

    if (!rules->yield)
        self->owner_until = 0;
    else if (owner_is_at_screen(&self->bus))
        owner_note(self, now, "someone is at its screen");
    else if (rules->yield_load &&
             load_monitor_latest(self->monitor).outside_load * 100 >= (float)rules->yield_load)
        owner_note(self, now, "other programs are keeping it busy");
    else if ((silence = owner_terminal_silence(rules->yield_resume)) < rules->yield_resume)
        owner_note(self, now - silence, "someone is typing at one of its terminals");
    self->yielded_at = now >= self->owner_until ? 0 : self->yielded_at ?: now;
    return self->yielded_at ? self->sign : NULL;
}

/* Only a fresh sign counts, so that a touch of the mouse never costs a task its work. */
static bool owner_stays(const desktop_t *self)
{
    int64_t seen_at = self->owner_until - self->rules.yield_resume;

    return self->yielded_at && MAX(seen_at - self->yielded_at, 0) >= self->rules.yield_move;
}

static void core_direct(desktop_t *self, const char *why, bool evicts)
{
    const char *before = worker_core_status(self->core).paused;
    bool suspends = why && !evicts;

    why = why ?: self->fault ?: self->restarting ? "it restarts when its tasks have ended" : NULL;
    if (why && (!before || strcmp(why, before) != 0))
        log_info("taking no tasks: %s", why);
    else if (!why && before)
        log_info("taking tasks again");
    worker_core_pause(self->core, why);
    if (evicts)
        worker_core_evict(self->core);
    worker_core_suspend(self->core, suspends);
}

static void look(void *context)
{
    desktop_t *self = context;
    int64_t now = clock_steady();
    arena_t arena = {0};

    if (worker_core_status(self->core).leaving)
        return;

    const char *closed = hours_look(self, now, &arena), *owner = owner_look(self, now);

    core_direct(self, closed ?: owner, closed || owner_stays(self));
    arena_clear(&arena);
    if (self->has_hours || self->rules.yield)
        loop_alarm(self->loop, &self->alarm, now + LOOK_INTERVAL);
}

void desktop_set_fault(desktop_t *self, const char *fault)
{
    if (!fault && !self->fault)
        return;
    free(self->fault);
    self->fault = fault ? mem_string(fault) : NULL;
    look(self);
}

void desktop_describe_hours(const desktop_t *self, arena_t *arena, Pb__Power *power)
{
    time_t now = clock_wall() / MINUTE,
           sunday = now - (now + 4 * (time_t)DAY_MINUTES) % WEEK_MINUTES;
    VECTOR(uint32_t) changes = {0};

    for (uint32_t minute = 0; self->has_hours && minute < WEEK_MINUTES; minute++) {
        time_t next = sunday + minute + (sunday + minute < now ? WEEK_MINUTES : 0);

        if (hours_include(&self->hours, next * 60) != changes.count % 2)
            VECTOR_PUSH(changes, minute);
    }
    power->hours = arena_copy(arena, changes.at, changes.count * sizeof *changes.at);
    power->n_hours = changes.count;
    free(changes.at);
}

bool desktop_set_restarting(desktop_t *self, bool restarting)
{
    if (restarting == self->restarting)
        return false;
    self->restarting = restarting;
    look(self);
    return true;
}

bool desktop_rules_apply(const desktop_rules_t *rules)
{
    return rules->hours.count > 0 || rules->yield;
}

void desktop_configure(desktop_t *self, const desktop_rules_t *rules)
{
    fault_t checked_already;

    memset(&self->hours, 0, sizeof self->hours);
    for (size_t i = 0; i < rules->hours.count; i++)
        hours_add(&self->hours, rules->hours.at[i], &checked_already);
    self->has_hours = rules->hours.count > 0;
    self->minute = 0;
    if (self->owner_until)
        self->owner_until += rules->yield_resume - self->rules.yield_resume;
    self->rules = *rules;
    self->rules.hours = (setting_texts_t){0};
    if (desktop_rules_apply(rules))
        priority_lower_slice();
    look(self);
}

desktop_t *desktop_new(loop_t *loop, worker_core_t *core, load_monitor_t *monitor,
                       const desktop_rules_t *rules, int64_t *closes_at)
{
    desktop_t *self = mem_zeroed(sizeof *self);

    self->loop = loop;
    self->core = core;
    self->monitor = monitor;
    self->closes_at = closes_at;
    self->alarm = (alarm_t){.handler = look, .context = self};
    desktop_configure(self, rules);
    return self;
}

void desktop_destroy(desktop_t **self)
{
    desktop_t *desktop = *self;

    if (!desktop)
        return;
    loop_alarm(desktop->loop, &desktop->alarm, ALARM_OFF);
    sd_bus_close_unref(desktop->bus);
    free(desktop->fault);
    free(desktop);
    *self = NULL;
}
