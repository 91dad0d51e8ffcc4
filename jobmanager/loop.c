/* The main thread: feeds the core with messages, signals and the time. */
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/net/node_file.h"
#include "jobmanager/manager.h"

#include <limits.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#define MESSAGES_PER_TURN 256
#define TICK SECOND
#define SWEEP_INTERVAL (6 * HOUR)
#define WORKERS_GRACE (15 * SECOND)
#define COMMIT_GRACE (5 * SECOND)

enum {
    POLL_SIGNALS = LISTENER_SOCKETS,
    POLL_BEACON,
    POLL_IO_THREADS,
    POLL_COUNT = POLL_IO_THREADS + IO_THREAD_COUNT
};

typedef struct {
    manager_t *manager;
    int signals;
    int64_t woke_at, tick_at, sweep_at, exit_at;
} loop_t;

moment_t moment_now(void)
{
    return (moment_t){clock_steady(), clock_wall()};
}

static void status_publish(manager_t *manager)
{
    core_summary_t summary = core_summary(manager->core);
    Pb__NodeStatus status = PB__NODE_STATUS__INIT;
    struct sysinfo system = {0};
    struct utsname machine;
    arena_t arena = {0};

    uname(&machine);
    sysinfo(&system);
    status.kind = "manager";
    status.name = manager->config.name;
    status.host = machine.nodename;
    status.pid = (uint32_t)getpid();
    status.state = summary.paused ? "paused" : "running";
    status.state =
        manager->disk == DISK_FINE ? status.state : (char *)disk_words(manager->disk)->state;
    status.software = SOFTWARE_VERSION;
    status.address = (char *)listener_address(manager->listener);
    status.started_at = (uint64_t)manager->started_at;
    status.slots = summary.slots;
    status.busy = summary.busy;
    status.cpus = manager->cpus;
    status.memory = (uint64_t)system.totalram * system.mem_unit;
    status.architecture = machine.machine;
    status.settings = config_describe(&manager->config, &arena, &status.n_settings);
    status.faults = log_recent_faults(&arena, &status.n_faults);
    core_set_status(manager->core, &status);
    node_file_publish(&status);
    arena_clear(&arena);
}

static void exit_begin(loop_t *loop, const char *why)
{
    if (loop->exit_at)
        return;
    log_info("stopping: %s", why);
    sd_notify(0, "STOPPING=1");
    loop->exit_at =
        clock_steady() + (loop->manager->config.personal ? WORKERS_GRACE : COMMIT_GRACE);
}

static void on_tick(loop_t *loop, int64_t now)
{
    manager_t *manager = loop->manager;
    core_summary_t summary = core_summary(manager->core);

    loop->tick_at = now + TICK;
    disk_check(manager);
    cleanup_tick(manager);
    backup_tick(manager);
    disk_use_tick(manager);
    events_tick(manager);
    tunnels_expire(manager);
    status_publish(manager);
    sd_notify(0, "WATCHDOG=1");
    if (now >= loop->sweep_at) {
        loop->sweep_at = now + SWEEP_INTERVAL;
        folders_sweep(manager);
    }
    if (manager->config.idle_exit && !summary.working &&
        now - summary.active_at > manager->config.idle_exit)
        exit_begin(loop, "it has long been idle");
}

static void on_reload(manager_t *manager)
{
    fault_t fault;

    if (!config_reload(&manager->config, manager->argc, manager->argv, &fault)) {
        log_fault("keeping the old settings: %s", fault.text);
        return;
    }

    core_settings_t settings = config_for_core(&manager->config, &manager->identity.secret_key);

    core_configure(manager->core, &settings);
    manager->timed.reloaded = true;
    notice_give(manager, (notice_t){"read the settings again: state, listen and name change only "
                                    "with a restart",
                                    .event = EVENT_TEST});
}

static void on_signal(loop_t *loop)
{
    struct signalfd_siginfo signal;

    if (read(loop->signals, &signal, sizeof signal) != sizeof signal)
        return;
    if (signal.ssi_signo == SIGHUP)
        on_reload(loop->manager);
    else
        exit_begin(loop, "it was asked to");
}

static void on_message(manager_t *manager, const sender_t *from, Pb__Message *message,
                       arena_t *arena)
{
    Pb__Message__BodyCase kind = message->body_case;

    if (kind == PB__MESSAGE__BODY_PUT || kind == PB__MESSAGE__BODY_GET ||
        kind == PB__MESSAGE__BODY_BACKUP) {
        bulk_serve(manager, from, message, arena);
        return;
    }
    if (kind == PB__MESSAGE__BODY_TUNNEL) {
        tunnels_serve(manager, from, message);
        return;
    }
    if (kind == PB__MESSAGE__BODY_SUBMIT || kind == PB__MESSAGE__BODY_LIST_WORKERS)
        disk_check(manager);

    const Pb__Message *reply = core_on_message(manager->core, from, message, arena);

    if (reply)
        listener_send_message(manager->listener, from->peer, reply);
}

static void messages_read(manager_t *manager)
{
    arena_t arena = {0};
    Pb__Message *message;
    sender_t from;

    for (int i = 0;
         i < MESSAGES_PER_TURN && listener_receive(manager->listener, &arena, &from, &message);
         i++) {
        if (message)
            on_message(manager, &from, message, &arena);
        arena_clear(&arena);
    }
}

/* The loop wakes each TICK, unless the process or its machine was frozen. */
static void time_advance(loop_t *loop)
{
    moment_t now = moment_now();
    int64_t away = now.steady - loop->woke_at;

    if (away > 2 * TICK) {
        core_extend_leases(loop->manager->core, away);
        unfinished_extend(&loop->manager->unfinished, away);
        loop->manager->backup.read_at += away;
    }
    loop->woke_at = now.steady;
    core_set_time(loop->manager->core, now);
}

static void events_await(loop_t *loop, int64_t until)
{
    manager_t *manager = loop->manager;
    zmq_pollitem_t items[POLL_COUNT];
    int polled = POLL_IO_THREADS;
    io_thread_t *busy[IO_THREAD_COUNT];

    listener_poll_items(manager->listener, items);
    items[POLL_SIGNALS] = (zmq_pollitem_t){.fd = loop->signals, .events = ZMQ_POLLIN};
    items[POLL_BEACON] = (zmq_pollitem_t){.fd = beacon_fd(manager->beacon), .events = ZMQ_POLLIN};
    for (int i = 0; i < IO_THREAD_COUNT; i++) {
        if (!io_thread_is_idle(manager->io_threads[i])) {
            busy[polled - POLL_IO_THREADS] = manager->io_threads[i];
            items[polled++] = io_thread_poll_item(manager->io_threads[i]);
        }
    }
    zmq_poll(items, polled, howmany(MAX(until - clock_steady(), 0), MILLISECOND));
    time_advance(loop);
    for (int i = POLL_IO_THREADS; i < polled; i++)
        if (items[i].revents)
            io_thread_collect(busy[i - POLL_IO_THREADS]);
    if (items[LISTENER_KEY_CHECKS].revents)
        listener_check_keys(manager->listener);
    if (items[LISTENER_MESSAGES].revents)
        messages_read(manager);
    if (items[POLL_BEACON].revents)
        beacon_answer(manager->beacon);
    if (items[POLL_SIGNALS].revents)
        on_signal(loop);
}

/* A shared manager's workers carry on without it. A personal one takes its workers along. */
static bool exit_is_due(const loop_t *loop)
{
    const manager_t *manager = loop->manager;

    return loop->exit_at && (clock_steady() >= loop->exit_at || !manager->config.personal ||
                             (core_summary(manager->core).workers == 0 &&
                              io_thread_is_idle(manager->io_threads[IO_THREAD_STORE])));
}

static void loop_turn(loop_t *loop)
{
    manager_t *manager = loop->manager;
    int64_t now = clock_steady();

    if (now >= loop->tick_at)
        on_tick(loop, now);
    if (loop->exit_at && manager->config.personal)
        core_stop_workers(manager->core);

    int64_t commit_at = commits_advance(manager);
    int64_t until = MIN(loop->tick_at, listener_pulse(manager->listener));

    events_await(loop, MIN(MIN(until, commit_at), core_deadline(manager->core)));
}

void manager_run(manager_t *manager, int signals)
{
    loop_t loop = {manager, signals, .woke_at = clock_steady()};

    on_tick(&loop, clock_steady());
    log_info("%s is listening on %s", manager->config.name, listener_address(manager->listener));
    sd_notify(0, "READY=1");
    while (!exit_is_due(&loop))
        loop_turn(&loop);
    manager->stopping = true;
    core_flush(manager->core);
    commits_finish(manager);
    node_file_withdraw();
}
