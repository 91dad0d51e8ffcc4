/* workerd: joins a manager, and runs its tasks until it is told to stop. */
#include "common/base/clock.h"
#include "common/base/limits.h"
#include "common/base/log.h"
#include "common/net/node_file.h"
#include "worker/daemon.h"
#include "worker/guardian/guardian_protocol.h"
#include "worker/host/cgroup.h"
#include "worker/host/machine.h"
#include "worker/mpi/rank.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#define SPARE_DESCRIPTORS 48
#define TASKS_LOCK_PAUSE (10 * MILLISECOND)

/* How long a stopping worker with no task left waits for the manager to take its results. */
#define FAREWELL_WAIT (2 * SECOND)
#define DELIVERY_WAIT MINUTE

static bool descriptors_raise(daemon_t *self)
{
    uint64_t needed = self->options.slots + SPARE_DESCRIPTORS;
    struct rlimit limit;

    getrlimit(RLIMIT_NOFILE, &limit);
    self->executor_settings.open_files = limit.rlim_cur;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_max >= needed ||
           fault_set(&self->failure, FAULT_INPUT,
                     "%" PRIu64 " slots need %" PRIu64 " open files and the limit is %" PRIu64
                     ": raise it (ulimit -n, or LimitNOFILE= in the unit), or use fewer --slots",
                     self->options.slots, needed, (uint64_t)limit.rlim_max);
}

static bool carries_on(const daemon_t *self)
{
    return !self->stopping && self->failure.kind == FAULT_NONE;
}

static void turn(daemon_t *self, int64_t until)
{
    alarm_t limit = {0};

    int64_t ends_at = lifetime_keep(self), restarts_at = restart_keep(self);
    loop_alarm(self->loop, &limit, MIN(until, MIN(ends_at, restarts_at)));
    service_publish_soon(self);
    loop_turn(self->loop);
    loop_alarm(self->loop, &limit, ALARM_OFF);
}

static bool join(daemon_t *self)
{
    const options_t *options = &self->options;
    enrolment_settings_t settings = {self->folders.state, options->name,      options->profile,
                                     options->join,       options->join_only, &self->arena};
    enrolment_t *enrolment = enrolment_new(self->loop, &settings, &self->failure);

    if (!enrolment)
        return false;
    service_announce(self);
    while (carries_on(self) && !enrolment_identity(enrolment)) {
        turn(self, ALARM_OFF);
        if (enrolment_failure(enrolment))
            self->failure = *enrolment_failure(enrolment);
    }
    if (carries_on(self))
        self->identity = *enrolment_identity(enrolment);
    enrolment_destroy(&enrolment);
    return carries_on(self);
}

/* So that no task runs here again beside what is left of its last attempt. */
static bool earlier_tasks_await(daemon_t *self)
{
    for (int tries = 1; carries_on(self) && !folders_lock_tasks(&self->folders); tries++) {
        if (tries == 200)
            log_fault("waiting for the tasks of an earlier workerd to die");
        turn(self, clock_steady() + TASKS_LOCK_PAUSE);
    }
    return carries_on(self);
}

static void transfers_assemble(daemon_t *self)
{
    self->bulk = bulk_new(self->loop, self->connection);
    self->peer_keys = key_pair_generate();
    self->downloads = downloads_new(self->loop, self->connection, self->bulk, &self->peer_keys);
    self->peer_server = peer_server_new(&(peer_server_settings_t){
        self->loop, &self->peer_keys, self->folders.cache, self->downloads, self->bulk});
}

static bool parts_assemble(daemon_t *self, const char *cgroup)
{
    const options_t *options = &self->options;
    executor_settings_t *settings = &self->executor_settings;
    uint64_t incarnation;

    *settings = (executor_settings_t){
        .worker = service_name(self),
        .state = self->folders.state,
        .spool = self->folders.spool,
        .mapped = self->folders.mapped,
        .cache = self->folders.cache,
        .cache_size = options->cache_size,
        .scratch = self->folders.scratch,
        .cgroup = cgroup,
        .env = options->env.at,
        .env_count = options->env.count,
        .slots = (uint32_t)options->slots,
        .shared = self->identity.shared,
        .low_priority = desktop_rules_apply(&options->desktop),
        .first_private_uid = (uint32_t)options->first_private_uid,
        .open_files = settings->open_files,
        .tasks_lock = self->folders.tasks_lock,
        .grace = options->grace,
        .runner_idle = options->runner_idle,
        .shell_idle = options->shell_idle,
        .no_tunnels = options->no_tunnels,
        .inventory = &self->inventory,
        .repair = repair_after_failure,
        .closes_in = lifetime_closes_in,
        .context = self,
    };
    folders_prepare(&self->folders, settings->shared);
    protection_arrange(self);
    randombytes_buf(&incarnation, sizeof incarnation);
    self->core = worker_core_new(service_name(self), settings->slots, incarnation);
    if (!control_connect(self, &self->failure) ||
        !(self->keepalive = keepalive_start(self->loop, self->connection, &self->failure)))
        return false;
    self->speed = machine_speed();
    uint32_t cores = machine_cpus();
    self->spare_cores = cores - MIN(cores, settings->slots);
    self->monitor = settings->monitor = load_monitor_start(
        self->loop, &self->inventory, control_on_outside_use, self, &self->failure);
    if (!self->monitor)
        return false;
    settings->manager = link_profile(connection_link(self->connection));
    transfers_assemble(self);
    self->executor = executor_new(settings, self->loop, self->core, self->bulk, self->downloads);
    self->tunnel_server = tunnel_server_new(self->executor, self->connection);
    self->desktop =
        desktop_new(self->loop, self->core, self->monitor, &options->desktop, &self->closes_at);
    self->sleep_lock = sleep_lock_new(self->loop, self->core, control_describe_again, self);
    late_driver_await(self);
    repair_start(self);
    return true;
}

/* When a leaving worker whose slots are empty gives up on the manager. */
static int64_t farewell_limit(const daemon_t *self, int64_t emptied_at, int64_t for_saves)
{
    worker_status_t status = worker_core_status(self->core);
    bool has_results = status.storing + status.unacknowledged + status.held > 0;

    if (self->failure.kind != FAULT_NONE || (!status.welcomed && !has_results))
        return emptied_at;
    return emptied_at +
           (status.welcomed && has_results ? DELIVERY_WAIT + for_saves : FAREWELL_WAIT);
}

static void serve(daemon_t *self)
{
    int64_t emptied_at = 0, for_saves = 0;

    for (;;) {
        if (!carries_on(self) && !worker_core_status(self->core).leaving)
            worker_core_leave(self->core);
        control_pump(self);

        worker_status_t status = worker_core_status(self->core);
        if (status.leaving && status.busy == 0 && !emptied_at) {
            emptied_at = clock_steady();
            for_saves = executor_save_time(self->executor);
        }
        int64_t limit = emptied_at ? farewell_limit(self, emptied_at, for_saves) : ALARM_OFF;
        if (status.left || (emptied_at && clock_steady() >= limit))
            return;
        turn(self, limit);
    }
}

static void run(daemon_t *self)
{
    if (sodium_init() < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1L) != 0) {
        fault_record(&self->failure, FAULT_FAILED, "cannot start: %m");
        return;
    }
    self->loop = loop_new(&self->failure);
    if (!self->loop || !service_start(self, &self->failure) || !descriptors_raise(self) ||
        !folders_open(&self->folders, &self->options, &self->arena, &self->failure) ||
        !inventory_take(&self->inventory, &self->options.resource, &self->failure) || !join(self) ||
        self->options.join_only)
        return;

    char *cgroup = cgroup_claim(self->options.own_cgroup);
    if (earlier_tasks_await(self) && parts_assemble(self, cgroup))
        serve(self);
    sleep_lock_destroy(&self->sleep_lock);
    desktop_destroy(&self->desktop);
    tunnel_server_destroy(&self->tunnel_server);
    executor_destroy(&self->executor);
    load_monitor_stop(&self->monitor);
    peer_server_destroy(&self->peer_server);
    downloads_destroy(&self->downloads);
    bulk_destroy(&self->bulk);
    enrolment_destroy(&self->rejoining);
    keepalive_stop(&self->keepalive);
    connection_destroy(&self->connection);
    worker_core_destroy(&self->core);
    free(cgroup);
}

int main(int argc, char **argv)
{
    if (argc == 1 && strcmp(argv[0], GUARDIAN_NAME) == 0)
        return guardian_main();
    if (argc > 1 && strcmp(argv[1], RANK_FLAG) == 0)
        rank_main(argc - 2, argv + 2);

    daemon_t self = {
        .argc = argc, .argv = argv, .started_at = clock_wall(), .born_at = clock_steady()};
    mem_keep_freed();
    if (options_load(&self.options, argc, argv, &self.failure)) {
        run(&self);
        if (self.failure.kind != FAULT_NONE)
            log_fault("%s", self.failure.text);
    }
    if (self.failure.kind != FAULT_NONE)
        failure_report(&self);
    node_file_withdraw();
    inventory_free(&self.inventory);
    loop_destroy(&self.loop);
    arena_clear(&self.arena);
    arena_clear(&self.options.arena);
    return self.restarts && self.failure.kind == FAULT_NONE ? RESTART_STATUS
                                                            : (int)self.failure.kind;
}
