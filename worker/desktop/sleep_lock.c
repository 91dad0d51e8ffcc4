#include "worker/desktop/sleep_lock.h"

#include "common/base/clock.h"
#include "common/base/fs.h"
#include "common/base/limits.h"
#include "common/base/log.h"
#include "worker/desktop/logind.h"
#include "worker/desktop/owner.h"

#include <fcntl.h>
#include <stdlib.h>

#define LOOK_INTERVAL (2 * SECOND)
#define LONGEST_PAUSE (5 * MINUTE)
#define FAREWELL_INTERVAL (20 * MILLISECOND)
#define FAREWELL_LIMIT (3 * SECOND) /* logind waits 5 s by default */

/* A failed try may cost a timeout or a line in the journal, so the next waits longer. */
typedef struct {
    int64_t try_at, pause;
} backoff_t;

typedef struct {
    const char *mode, *why;
    int fd; /* -1 while it is not held */
    backoff_t backoff;
} inhibitor_t;

struct sleep_lock {
    loop_t *loop;
    const worker_core_t *core;
    loop_handler_t *on_change;
    void *context;
    sd_bus *bus, *session_bus; /* NULL while there is no connection */
    backoff_t connecting;
    int bus_fd;
    watch_t watch;
    alarm_t alarm;
    inhibitor_t blocking, delaying;
    Pb__Power__Sleep state;
    int64_t farewell_until;
};

static void backoff_note(backoff_t *self, bool succeeded)
{
    self->pause = succeeded ? 0 : MIN(2 * MAX(self->pause, LOOK_INTERVAL), LONGEST_PAUSE);
    self->try_at = clock_steady() + self->pause;
}

static void inhibitor_ask(sleep_lock_t *self, inhibitor_t *lock)
{
    sd_bus_error error = SD_BUS_ERROR_NULL;
    sd_bus_message *reply = NULL;
    int given;

    if (sd_bus_call_method(self->bus, LOGIND, LOGIND_PATH, LOGIND ".Manager", "Inhibit", &error,
                           &reply, "ssss", "sleep", "jobmanager", lock->why, lock->mode) >= 0 &&
        sd_bus_message_read(reply, "h", &given) > 0)
        lock->fd = fcntl(given, F_DUPFD_CLOEXEC, 0);
    if (error.message && !lock->backoff.pause)
        log_info("logind does not let it %s sleep: %s", lock->mode, error.message);
    backoff_note(&lock->backoff, lock->fd >= 0);
    sd_bus_message_unref(reply);
    sd_bus_error_free(&error);
}

/* A lock lasts as long as its descriptor. */
static void inhibitor_set(sleep_lock_t *self, inhibitor_t *lock, bool wanted)
{
    if (!wanted) {
        fs_close_quietly(lock->fd);
        lock->fd = -1;
    } else if (self->bus && lock->fd < 0 && clock_steady() >= lock->backoff.try_at) {
        inhibitor_ask(self, lock);
    }
}

static int on_prepare(sd_bus_message *message, void *context, sd_bus_error *error)
{
    sleep_lock_t *self = context;
    int sleeps = 0;

    (void)error;
    sd_bus_message_read(message, "b", &sleeps);
    self->state = !sleeps                                  ? PB__POWER__SLEEP__AWAKE
                  : owner_is_at_screen(&self->session_bus) ? PB__POWER__SLEEP__ASKED
                                                           : PB__POWER__SLEEP__UNATTENDED;
    self->farewell_until = clock_steady() + FAREWELL_LIMIT;
    self->on_change(self->context);
    loop_alarm(self->loop, &self->alarm, clock_steady());
    return 0;
}

static void bus_close(sleep_lock_t *self)
{
    loop_watch(self->loop, &self->watch, -1, 0);
    fs_close_quietly(self->bus_fd);
    self->bus_fd = -1;
    self->bus = sd_bus_close_unref(self->bus);
}

static void bus_read(void *context)
{
    sleep_lock_t *self = context;
    int status = 1;

    while (self->bus && status > 0)
        status = sd_bus_process(self->bus, NULL);
    if (status >= 0)
        return;
    bus_close(self);
    if (self->state != PB__POWER__SLEEP__AWAKE) { /* it would never hear that it has woken */
        self->state = PB__POWER__SLEEP__AWAKE;
        self->on_change(self->context);
    }
}

/* The locks are asked for anew, since logind may have been restarted with the bus. */
static void bus_open(sleep_lock_t *self)
{
    inhibitor_t *locks[] = {&self->blocking, &self->delaying};
    bool opened = sd_bus_open_system(&self->bus) >= 0 &&
                  sd_bus_set_method_call_timeout(self->bus, LOGIND_TIMEOUT) >= 0 &&
                  sd_bus_match_signal(self->bus, NULL, LOGIND, LOGIND_PATH, LOGIND ".Manager",
                                      "PrepareForSleep", on_prepare, self) >= 0;

    backoff_note(&self->connecting, opened);
    if (!opened) {
        bus_close(self);
        return;
    }
    /* sd-bus closes its own when the bus goes, which has to come after the watch ends. */
    self->bus_fd = fcntl(sd_bus_get_fd(self->bus), F_DUPFD_CLOEXEC, 0);
    loop_watch(self->loop, &self->watch, self->bus_fd, EPOLLIN);
    for (size_t i = 0; i < COUNT_OF(locks); i++) {
        inhibitor_set(self, locks[i], false);
        locks[i]->backoff = (backoff_t){0};
    }
}

/* The lock would stop the owner's own Suspend too, so it is not held while they are there. */
static void look(void *context)
{
    sleep_lock_t *self = context;
    worker_status_t status = worker_core_status(self->core);
    bool is_awake = self->state == PB__POWER__SLEEP__AWAKE;
    bool has_work = status.busy + status.queued + status.storing + status.held > 0;
    bool says_farewell = !is_awake && !status.welcomed && clock_steady() < self->farewell_until;

    if (!self->bus && clock_steady() >= self->connecting.try_at)
        bus_open(self);
    inhibitor_set(self, &self->blocking,
                  is_awake && has_work && !owner_is_at_screen(&self->session_bus));
    inhibitor_set(self, &self->delaying, is_awake || says_farewell);
    loop_alarm(self->loop, &self->alarm,
               clock_steady() + (says_farewell ? FAREWELL_INTERVAL : LOOK_INTERVAL));
    bus_read(self); /* what came during those calls */
}

sleep_lock_t *sleep_lock_new(loop_t *loop, const worker_core_t *core, loop_handler_t *on_change,
                             void *context)
{
    sleep_lock_t *self = mem_zeroed(sizeof *self);

    *self = (sleep_lock_t){loop,
                           core,
                           on_change,
                           context,
                           .watch = {.handler = bus_read, .context = self},
                           .alarm = {.handler = look, .context = self},
                           .bus_fd = -1,
                           .blocking = {"block", "Tasks are running", .fd = -1},
                           .delaying = {"delay", "Telling the manager", .fd = -1}};
    look(self);
    return self;
}

void sleep_lock_destroy(sleep_lock_t **self)
{
    sleep_lock_t *lock = *self;

    if (!lock)
        return;
    loop_alarm(lock->loop, &lock->alarm, ALARM_OFF);
    bus_close(lock);
    fs_close_quietly(lock->blocking.fd);
    fs_close_quietly(lock->delaying.fd);
    sd_bus_close_unref(lock->session_bus);
    free(lock);
    *self = NULL;
}

Pb__Power__Sleep sleep_lock_state(const sleep_lock_t *self)
{
    return self->state;
}
