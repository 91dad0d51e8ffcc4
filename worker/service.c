#include "common/base/clock.h"
#include "common/base/limits.h"
#include "common/base/log.h"
#include "common/files/file_view.h"
#include "common/net/node_file.h"
#include "worker/daemon.h"
#include "worker/host/machine.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/utsname.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#define PUBLISH_INTERVAL (250 * MILLISECOND)

static const char *state_name(const daemon_t *self)
{
    if (!self->core)
        return "joining";
    worker_status_t status = worker_core_status(self->core);
    return status.leaving     ? "stopping"
           : !status.welcomed ? "unreachable"
           : status.paused    ? "paused"
                              : "ready";
}

worker_status_t service_status(const daemon_t *self)
{
    return self->core ? worker_core_status(self->core) : (worker_status_t){0};
}

bool service_has_work(const daemon_t *self)
{
    worker_status_t status = service_status(self);

    return status.busy + status.queued + status.storing + status.unacknowledged > 0;
}

const char *service_name(const daemon_t *self)
{
    return self->identity.signature.called ?: self->options.name;
}

Pb__NodeStatus *service_describe(const daemon_t *self, arena_t *arena)
{
    Pb__NodeStatus *node = WIRE_NEW(arena, node_status);
    struct utsname system;

    uname(&system);
    node->kind = "worker";
    node->name = (char *)service_name(self);
    node->host = arena_string(arena, system.nodename);
    node->pid = (uint32_t)getpid();
    node->state = (char *)state_name(self);
    node->software = SOFTWARE_VERSION;
    if (self->connection)
        node->address = (char *)link_profile(connection_link(self->connection))->address;
    node->started_at = (uint64_t)self->started_at;
    node->slots = (uint32_t)self->options.slots;
    node->cpus = (uint32_t)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1); /* all, as the load counts them */
    node->busy = service_status(self).busy;
    node->memory = self->options.memory;
    node->labels = self->options.label.at;
    node->n_labels = self->options.label.count;
    node->calibration = self->speed;
    node->file_view = self->executor_settings.isolates ? 0 : file_view();
    inventory_describe(&self->inventory, node, arena);
    node->architecture = arena_string(arena, system.machine);
    node->settings = options_describe(&self->options, arena, &node->n_settings);
    node->faults = log_recent_faults(arena, &node->n_faults);
    return node;
}

/* All that can change in the status, but for a reload. */
static uint64_t status_mark(const daemon_t *self)
{
    uint64_t busy = service_status(self).busy;

    return (uintptr_t)state_name(self) ^ busy << 48 ^ (uint64_t)log_fault_total() << 24;
}

/* In whole seconds, so that the status stays the same while the tasks do. */
static void running_describe(const daemon_t *self, Pb__NodeStatus *node, arena_t *arena)
{
    Pb__Report report = PB__REPORT__INIT;
    uint64_t now = (uint64_t)clock_wall();

    if (self->core)
        worker_core_list_running(self->core, &report, clock_steady(), arena);
    for (size_t i = 0; i < report.n_running; i++)
        report.running[i]->started = (now - report.running[i]->started) / SECOND * SECOND;
    node->running = report.running;
    node->n_running = report.n_running;
}

static void publish(void *context)
{
    daemon_t *self = context;
    arena_t arena = {0};
    Pb__NodeStatus *node = service_describe(self, &arena);
    /* One task may follow another. And the runtime directory may be cleaned. */
    int64_t interval = node->busy ? SECOND : MINUTE;

    running_describe(self, node, &arena);
    node_file_publish(node);
    arena_clear(&arena);
    self->published_at = clock_steady();
    self->published_mark = status_mark(self);
    loop_alarm(self->loop, &self->publishing, self->published_at + interval);
}

void service_publish_soon(daemon_t *self)
{
    if (status_mark(self) != self->published_mark)
        loop_alarm(self->loop, &self->publishing, self->published_at + PUBLISH_INTERVAL);
}

static void desktop_rules_adopt(daemon_t *self, const desktop_rules_t *fresh)
{
    arena_t *arena = &self->options.arena;
    desktop_rules_t *rules = &self->options.desktop;

    *rules = *fresh;
    rules->hours.at = arena_alloc(arena, fresh->hours.count * sizeof *rules->hours.at);
    for (size_t i = 0; i < fresh->hours.count; i++)
        rules->hours.at[i] = arena_string(arena, fresh->hours.at[i]);
    if (!self->desktop)
        return;
    if (desktop_rules_apply(rules))
        executor_lower_priority(self->executor);
    self->executor_settings.low_priority = desktop_rules_apply(rules);
    desktop_configure(self->desktop, rules);
}

static void options_adopt(daemon_t *self, const options_t *fresh)
{
    self->options.grace = self->executor_settings.grace = fresh->grace;
    self->options.runner_idle = self->executor_settings.runner_idle = fresh->runner_idle;
    self->options.restart_drain = fresh->restart_drain;
    desktop_rules_adopt(self, &fresh->desktop);
    log_info("reloaded grace, runner_idle, restart_drain, hours and the yield settings; other "
             "settings change at the next start");
}

static void reload(daemon_t *self)
{
    options_t fresh;
    fault_t fault;

    sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%" PRId64, clock_steady());
    if (options_reload(&fresh, self->argc, self->argv, &fault))
        options_adopt(self, &fresh);
    else
        log_fault("the settings stay as they were: %s", fault.text);
    arena_clear(&fresh.arena);
    publish(self);
    sd_notify(0, "READY=1");
}

static void on_signal(void *context)
{
    daemon_t *self = context;
    struct signalfd_siginfo signal;

    while (read(self->signals.fd, &signal, sizeof signal) == sizeof signal) {
        if (signal.ssi_signo == SIGCHLD) {
            executor_reap();
        } else if (signal.ssi_signo == SIGHUP) {
            reload(self);
        } else if (signal.ssi_signo == SIGUSR2) {
            restart_ask(self);
        } else {
            sd_notify(0, "STOPPING=1");
            self->stopping = true;
            self->restarts = false;
        }
    }
}

static void on_watchdog(void *context)
{
    daemon_t *self = context;

    sd_notify(0, "WATCHDOG=1");
    loop_alarm(self->loop, &self->watchdog, clock_steady() + self->watchdog_interval);
}

bool service_start(daemon_t *self, fault_t *fault)
{
    static const int HANDLED[] = {SIGTERM, SIGINT, SIGHUP, SIGUSR2, SIGCHLD};
    uint64_t watchdog = 0;
    sigset_t handled;

    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL); /* if it came ignored, no child's end would be reported */
    sigemptyset(&handled);
    for (size_t i = 0; i < COUNT_OF(HANDLED); i++)
        sigaddset(&handled, HANDLED[i]);
    sigprocmask(SIG_BLOCK, &handled, NULL);
    int fd = signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK);
    if (fd < 0)
        return fault_set(fault, FAULT_FAILED, "cannot watch for signals: %m");
    self->signals = (watch_t){.handler = on_signal, .context = self};
    self->watchdog = (alarm_t){.handler = on_watchdog, .context = self};
    self->publishing = (alarm_t){.handler = publish, .context = self};
    loop_watch(self->loop, &self->signals, fd, EPOLLIN);
    if (sd_watchdog_enabled(0, &watchdog) > 0) {
        self->watchdog_interval = (int64_t)watchdog / 3;
        on_watchdog(self);
    }
    return true;
}

void service_announce(daemon_t *self)
{
    publish(self);
    self->published_at -= PUBLISH_INTERVAL;
    sd_notify(0, "READY=1");
}
