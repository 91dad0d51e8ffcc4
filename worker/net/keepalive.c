#include "worker/net/keepalive.h"

#include "common/base/limits.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#define LOOK_INTERVAL (500 * MILLISECOND)
#define STALLED_AFTER SECOND

struct keepalive {
    const loop_t *loop;
    connection_t *connection;
    pthread_t thread;
    int stop;
    atomic_bool spoken;
};

static void pulse_send(keepalive_t *self)
{
    Pb__Message pulse = PB__MESSAGE__INIT;
    Pb__Empty empty = PB__EMPTY__INIT;

    pulse.body_case = PB__MESSAGE__BODY_PULSE;
    pulse.pulse = &empty;
    connection_send_from_thread(self->connection, &pulse);
    sd_notify(0, "WATCHDOG=1");
    atomic_store(&self->spoken, true);
}

static void *keepalive_run(void *context)
{
    keepalive_t *self = context;
    struct pollfd stop = {.fd = self->stop, .events = POLLIN};
    uint64_t last = 0;
    int64_t stuck_for = 0;

    while (poll(&stop, 1, LOOK_INTERVAL / MILLISECOND) <= 0) {
        uint64_t turn = loop_current_turn(self->loop);

        stuck_for = turn && turn == last ? stuck_for + LOOK_INTERVAL : 0;
        last = turn;
        if (stuck_for >= STALLED_AFTER && stuck_for < STALL_LIMIT)
            pulse_send(self);
    }
    return NULL;
}

keepalive_t *keepalive_start(const loop_t *loop, connection_t *connection, fault_t *fault)
{
    keepalive_t *self = mem_zeroed(sizeof *self);

    *self = (keepalive_t){loop, connection, .stop = eventfd(0, EFD_CLOEXEC)};
    if (self->stop >= 0 && (errno = pthread_create(&self->thread, NULL, keepalive_run, self)) == 0)
        return self;
    fault_record(fault, FAULT_FAILED, "cannot start a thread: %m");
    close(self->stop);
    free(self);
    return NULL;
}

void keepalive_stop(keepalive_t **self)
{
    if (!*self)
        return;
    eventfd_write((*self)->stop, 1);
    pthread_join((*self)->thread, NULL);
    close((*self)->stop);
    free(*self);
    *self = NULL;
}

bool keepalive_has_spoken(keepalive_t *self)
{
    return atomic_exchange(&self->spoken, false);
}
