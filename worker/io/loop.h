/* workerd's event loop. Watches and alarms live in their owners, and start zeroed but for their
 * first fields. */
#pragma once

#include "common/base/fault.h"

#include <bsd/sys/tree.h>
#include <stdint.h>
#include <sys/epoll.h>

#define ALARM_OFF INT64_MAX

typedef struct loop loop_t;
typedef void loop_handler_t(void *context);

typedef struct {
    loop_handler_t *handler;
    void *context;
    int fd;
    uint32_t events;
} watch_t;

typedef struct alarm {
    loop_handler_t *handler; /* with none, it only ends the turn */
    void *context;
    bool armed;
    int64_t at;
    RB_ENTRY(alarm) node;
} alarm_t;

loop_t *loop_new(fault_t *fault);
void loop_destroy(loop_t **self);

/* With no events it stops watching, which must come before the descriptor is closed. */
void loop_watch(loop_t *self, watch_t *watch, int fd, uint32_t events);

/* Rings once, at that steady time or up to a millisecond later. */
void loop_alarm(loop_t *self, alarm_t *alarm, int64_t at);

/* Waits for something to happen, and calls its handlers. */
void loop_turn(loop_t *self);

/* For any thread: 0 while the loop waits, and else a number that each turn raises. */
uint64_t loop_current_turn(const loop_t *self);
