#include "worker/io/loop.h"

#include "common/base/clock.h"
#include "common/base/limits.h"
#include "common/base/log.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

struct loop {
    int epoll;
    RB_HEAD(alarm_tree, alarm) alarms;
    size_t armed;
    struct epoll_event ready[64];
    int ready_count;
    uint64_t turns;
    atomic_uint_fast64_t current_turn;
};

static int alarm_compare(const alarm_t *one, const alarm_t *other)
{
    if (one->at != other->at)
        return one->at < other->at ? -1 : 1;
    return ((uintptr_t)one > (uintptr_t)other) - ((uintptr_t)one < (uintptr_t)other);
}

// NOLINTNEXTLINE: the library's own code
RB_GENERATE_INTERNAL(alarm_tree, alarm, node, alarm_compare, __attribute__((unused)) static)

loop_t *loop_new(fault_t *fault)
{
    int epoll = epoll_create1(EPOLL_CLOEXEC);

    if (epoll < 0) {
        fault_record(fault, FAULT_FAILED, "cannot make an event loop: %m");
        return NULL;
    }
    loop_t *self = mem_zeroed(sizeof *self);
    self->epoll = epoll;
    return self;
}

void loop_destroy(loop_t **self)
{
    if (*self)
        close((*self)->epoll);
    free(*self);
    *self = NULL;
}

void loop_watch(loop_t *self, watch_t *watch, int fd, uint32_t events)
{
    struct epoll_event event = {.events = events, .data.ptr = watch};
    int operation = !events ? EPOLL_CTL_DEL : watch->events ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;

    if (events == watch->events)
        return;
    if (events)
        watch->fd = fd;
    if (epoll_ctl(self->epoll, operation, watch->fd, &event) != 0) {
        log_fault("cannot watch a descriptor: %m");
        abort();
    }
    watch->events = events;
    for (int i = 0; !events && i < self->ready_count; i++)
        if (self->ready[i].data.ptr == watch)
            self->ready[i].data.ptr = NULL;
}

void loop_alarm(loop_t *self, alarm_t *alarm, int64_t at)
{
    if (alarm->armed && alarm->at == at)
        return;
    if (alarm->armed)
        RB_REMOVE(alarm_tree, &self->alarms, alarm);
    self->armed -= alarm->armed;
    alarm->armed = at != ALARM_OFF;
    alarm->at = at;
    self->armed += alarm->armed;
    if (alarm->armed)
        RB_INSERT(alarm_tree, &self->alarms, alarm);
}

static int milliseconds_to_wait(loop_t *self)
{
    const alarm_t *first = RB_MIN(alarm_tree, &self->alarms);

    return first ? (int)howmany(MIN(MAX(first->at - clock_steady(), 0), HOUR), MILLISECOND) : -1;
}

uint64_t loop_current_turn(const loop_t *self)
{
    return atomic_load_explicit(&self->current_turn, memory_order_relaxed);
}

void loop_turn(loop_t *self)
{
    atomic_store_explicit(&self->current_turn, 0, memory_order_relaxed);
    self->ready_count =
        epoll_wait(self->epoll, self->ready, COUNT_OF(self->ready), milliseconds_to_wait(self));
    atomic_store_explicit(&self->current_turn, ++self->turns, memory_order_relaxed);
    for (int i = 0; i < self->ready_count; i++) {
        watch_t *watch = self->ready[i].data.ptr;
        if (watch)
            watch->handler(watch->context);
    }
    self->ready_count = 0;

    /* Counted, so that an alarm that sets itself again cannot starve the descriptors. */
    int64_t now = clock_steady();
    for (size_t left = self->armed; left > 0; left--) {
        alarm_t *alarm = RB_MIN(alarm_tree, &self->alarms);
        if (!alarm || alarm->at > now)
            break;
        loop_alarm(self, alarm, ALARM_OFF);
        if (alarm->handler)
            alarm->handler(alarm->context);
    }
}
