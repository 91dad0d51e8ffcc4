#include "worker/host/load_monitor.h"

#include "common/base/clock.h"
#include "worker/host/machine.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define INTERVAL (2 * SECOND)
#define NOTABLE_LOAD 0.4F

/* With many processes to count, the load is measured less often. */
#define COST_SHARE 2000
#define LONGEST_LOAD_INTERVAL (20 * SECOND)

struct load_monitor {
    loop_t *loop;
    const inventory_t *inventory;
    loop_handler_t *on_change;
    void *context;
    pthread_t thread;
    int changed, stop; /* eventfds */
    watch_t watch;
    _Atomic float outside_load;
    _Atomic uint64_t gpus_taken, gpus_held;

    /* The thread's own. */
    outside_use_t announced;
    int64_t measured_at, measure_at, outside_time;
};

static bool pids_contain(const pids_t *pids, pid_t pid)
{
    for (size_t i = 0; i < pids->count; i++)
        if (pids->at[i] == pid)
            return true;
    return false;
}

static bool card_is_taken(load_monitor_t *self, size_t card)
{
    pids_t users = {0}, ours = {0};
    bool held = self->gpus_held >> card & 1;
    bool taken = !gpu_offer_list_users(&self->inventory->gpus, card, &users);

    if (users.count > 0)
        ours = process_tree_list(getpid());
    for (size_t i = 0; i < users.count; i++) {
        bool exists = users.at[i] > 0 && (kill(users.at[i], 0) == 0 || errno == EPERM);
        if (!pids_contain(&ours, users.at[i]) && (exists || !held))
            taken = true;
    }
    free(users.at);
    free(ours.at);
    return taken;
}

static void cards_look(load_monitor_t *self)
{
    uint64_t taken = 0;

    for (size_t card = 0; card < self->inventory->gpus.count; card++)
        taken |= (uint64_t)card_is_taken(self, card) << card;
    self->gpus_taken = taken;
}

static void load_measure(load_monitor_t *self)
{
    int64_t now = clock_steady(), cost = clock_thread_cpu();

    if (now < self->measure_at)
        return;
    int64_t outside_time = machine_busy_time() - process_tree_cpu_time(getpid());
    if (self->measured_at) {
        float load =
            (float)MAX(outside_time - self->outside_time, 0) / (float)(now - self->measured_at);
        self->outside_load = (self->outside_load + 2 * load) / 3;
    }
    self->outside_time = outside_time;
    self->measured_at = now;
    self->measure_at = now + MIN((clock_thread_cpu() - cost) * COST_SHARE, LONGEST_LOAD_INTERVAL);
}

outside_use_t load_monitor_latest(load_monitor_t *self)
{
    return (outside_use_t){self->outside_load, self->gpus_taken};
}

static void *load_monitor_run(void *context)
{
    load_monitor_t *self = context;
    struct pollfd stop = {.fd = self->stop, .events = POLLIN};

    for (load_measure(self); poll(&stop, 1, INTERVAL / MILLISECOND) <= 0;) {
        cards_look(self);
        load_measure(self);
        outside_use_t now = load_monitor_latest(self);
        if (now.gpus_taken != self->announced.gpus_taken ||
            fabsf(now.outside_load - self->announced.outside_load) >= NOTABLE_LOAD) {
            self->announced = now;
            eventfd_write(self->changed, 1);
        }
    }
    return NULL;
}

static void on_changed(void *context)
{
    load_monitor_t *self = context;
    eventfd_t count;

    eventfd_read(self->changed, &count);
    self->on_change(self->context);
}

static void load_monitor_free(load_monitor_t *self)
{
    close(self->changed);
    close(self->stop);
    free(self);
}

load_monitor_t *load_monitor_start(loop_t *loop, const inventory_t *inventory,
                                   loop_handler_t *on_change, void *context, fault_t *fault)
{
    load_monitor_t *self = mem_zeroed(sizeof *self);

    self->loop = loop;
    self->inventory = inventory;
    self->on_change = on_change;
    self->context = context;
    self->changed = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    self->stop = eventfd(0, EFD_CLOEXEC);
    self->watch = (watch_t){.handler = on_changed, .context = self};
    cards_look(self); /* before the first task can be sent */
    self->announced = load_monitor_latest(self);
    if (self->changed < 0 || self->stop < 0 ||
        (errno = pthread_create(&self->thread, NULL, load_monitor_run, self)) != 0) {
        fault_record(fault, FAULT_FAILED, "cannot start watching the machine: %m");
        load_monitor_free(self);
        return NULL;
    }
    loop_watch(loop, &self->watch, self->changed, EPOLLIN);
    return self;
}

void load_monitor_stop(load_monitor_t **self)
{
    if (!*self)
        return;
    loop_watch((*self)->loop, &(*self)->watch, -1, 0);
    eventfd_write((*self)->stop, 1);
    pthread_join((*self)->thread, NULL);
    load_monitor_free(*self);
    *self = NULL;
}

void load_monitor_set_gpus_held(load_monitor_t *self, uint64_t gpus)
{
    self->gpus_held = gpus;
}
