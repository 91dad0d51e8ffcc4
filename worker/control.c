#include "common/base/clock.h"
#include "common/base/fs.h"
#include "common/base/limits.h"
#include "common/base/log.h"
#include "common/net/wake_on_lan.h"
#include "worker/daemon.h"
#include "worker/host/machine.h"

#include <stdlib.h>
#include <string.h>

/* A name's last holder may be this worker's own earlier run, whose end is not yet known. */
#define NAME_PATIENCE (5 * SECOND)

static void on_refusal(daemon_t *self, const Pb__Refusal *refusal, int64_t now)
{
    bool name_taken = refusal->cause == PB__REFUSAL__CAUSE__NAME_TAKEN;

    if (name_taken && !self->name_taken_since)
        self->name_taken_since = now;
    if ((name_taken && now - self->name_taken_since >= NAME_PATIENCE) ||
        refusal->cause == PB__REFUSAL__CAUSE__REVOKED ||
        refusal->cause == PB__REFUSAL__CAUSE__VERSION) {
        fault_record(&self->failure, FAULT_MANAGER, "%s", refusal->text);
    } else if (!self->refusal_logged_at || now - self->refusal_logged_at >= MINUTE) {
        log_fault("%s; still trying", refusal->text);
        self->refusal_logged_at = now;
    }
}

static char *revocations_path(const daemon_t *self, arena_t *arena)
{
    return arena_format(arena, "%s/revocations", self->folders.state);
}

static ProtobufCBinaryData revocations_read(const daemon_t *self, arena_t *arena)
{
    bytes_t bytes = {0};
    fault_t ignored;
    bool read = fs_read_file(revocations_path(self, arena), MESSAGE_LIMIT / 2, &bytes, &ignored);
    size_t size = read ? bytes.count : 0;
    ProtobufCBinaryData list = {size, arena_copy(arena, bytes.at, size)};

    free(bytes.at);
    return list;
}

static void revocations_keep(const daemon_t *self, ProtobufCBinaryData list)
{
    arena_t arena = {0};
    ProtobufCBinaryData kept = revocations_read(self, &arena);
    fault_t fault;

    if (list.len && (kept.len != list.len || memcmp(kept.data, list.data, list.len) != 0) &&
        !fs_replace_file(revocations_path(self, &arena), list.data, list.len, 0600, &fault))
        log_fault("%s", fault.text);
    arena_clear(&arena);
}

static void on_message(void *context, const Pb__Message *message)
{
    daemon_t *self = context;
    int64_t now = clock_steady();

    if (message->body_case == PB__MESSAGE__BODY_REVOCATIONS)
        revocations_keep(self, message->revocations->list);
    else if (message->body_case == PB__MESSAGE__BODY_SOURCES)
        downloads_on_sources(self->downloads, message->sources);
    else if (message->body_case == PB__MESSAGE__BODY_WAKE && message->wake->interface)
        wake_send(message->wake->interface);
    else if (message->body_case == PB__MESSAGE__BODY_SERVE)
        peer_server_on_serve(self->peer_server, message);
    else if (message->body_case == PB__MESSAGE__BODY_TUNNEL)
        tunnel_server_on_message(self->tunnel_server, message);
    else
        worker_core_on_message(self->core, message, now);
    if (message->body_case == PB__MESSAGE__BODY_REFUSAL)
        on_refusal(self, message->refusal, now);
    if (!self->welcomed && worker_core_status(self->core).welcomed) {
        log_info("%s is taking tasks from %s in %u slots", service_name(self),
                 self->identity.profile.manager, self->executor_settings.slots);
        self->welcomed = true;
        failure_on_welcome(self);
        self->name_taken_since = self->refusal_logged_at = 0;
    }
}

static void address_settle(daemon_t *self, const profile_t *profile)
{
    arena_t arena = {0};
    const char *saved = enrolment_saved_path(&arena, self->folders.state, self->identity.shared);

    if (seeker_settle(&self->seeker, profile, saved))
        log_info("found %s at %s", profile->manager, profile->address);
    arena_clear(&arena);
}

/* A manager that was restored from before this worker joined admits its user's key again. */
static void rejoin_begin(daemon_t *self)
{
    fault_t why;

    if (self->rejoining)
        return;
    log_info("%s does not know this worker; joining again", self->identity.profile.manager);
    self->rejoining =
        enrolment_new(self->loop,
                      &(enrolment_settings_t){self->folders.state, self->options.name,
                                              self->options.profile, .arena = &self->arena},
                      &why);
    if (!self->rejoining)
        log_fault("%s", why.text);
}

static void rejoin_advance(daemon_t *self)
{
    if (enrolment_failure(self->rejoining))
        log_fault("%s", enrolment_failure(self->rejoining)->text);
    else if (enrolment_identity(self->rejoining))
        connection_retry_now(self->connection);
    else
        return;
    enrolment_destroy(&self->rejoining);
}

static void on_change(void *context, link_t *link)
{
    daemon_t *self = context;
    link_state_t state = link_state(link);
    fault_t why;

    worker_core_on_link(self->core, state == LINK_UP);
    self->welcomed = false;
    if (state == LINK_UP) {
        self->outage_states = 0;
        address_settle(self, link_profile(link));
    }
    if (state == LINK_UP || state == LINK_CONNECTING)
        return;
    link_explain(link, &why);
    if (state == LINK_REVOKED)
        self->failure = why;
    else if (state == LINK_UNKNOWN_KEY && self->options.profile)
        rejoin_begin(self);
    else if (!(self->outage_states & 1U << state))
        log_fault("%s; still trying", why.text);
    self->outage_states |= 1U << state;
}

static void find_manager(void *context, profile_t *profile)
{
    daemon_t *self = context;

    enrolment_refresh_address(self->options.profile, profile);
    seeker_seek(&self->seeker, profile);
}

bool control_connect(daemon_t *self, fault_t *fault)
{
    connection_handlers_t handlers = {self, on_message, on_change, find_manager};

    self->connection = connection_new(self->loop, &self->identity.profile, &handlers, fault);
    return self->connection != NULL;
}

void control_on_outside_use(void *context)
{
    worker_core_report_now(((daemon_t *)context)->core);
}

void control_describe_again(void *context)
{
    daemon_t *self = context;

    worker_core_on_link(self->core, link_state(connection_link(self->connection)) == LINK_UP);
}

static void hello_complete(daemon_t *self, Pb__Hello *hello, arena_t *arena)
{
    hello->revocations = revocations_read(self, arena);
    hello->peer_key = (ProtobufCBinaryData){KEY_SIZE, self->peer_keys.public_key.bytes};
    hello->peer_port = peer_server_listen(self->peer_server, connection_link(self->connection),
                                          (uint16_t)self->options.peer_port);
    hello->failure = failure_undelivered(self, arena);
    self->lines_reported = 0;
    hello->node = service_describe(self, arena);
    hello->node->power = WIRE_NEW(arena, power);
    hello->node->power->sleep = sleep_lock_state(self->sleep_lock);
    desktop_describe_hours(self->desktop, arena, hello->node->power);
    wake_list_interfaces(arena, hello->node->power);
    hello->node->scratch = machine_free_space(self->folders.scratch);
}

static void report_complete(daemon_t *self, Pb__Report *report, int64_t now, arena_t *arena)
{
    if (now - self->load_read_at >= SECOND) {
        self->load = machine_load();
        self->scratch_free = machine_free_space(self->folders.scratch);
        self->load_read_at = now;
    }
    outside_use_t outside_use = load_monitor_latest(self->monitor);
    report->load = self->load;
    report->scratch = self->scratch_free;
    report->unfit = self->unfit;
    report->outside_load = MAX(outside_use.outside_load - (float)self->spare_cores, 0);
    report->gpus_taken_outside = outside_use.gpus_taken;
    report->closes_in = lifetime_closes_in(self, now);
    if (self->faults_reported != log_fault_total())
        report->faults = log_recent_faults(arena, &report->n_faults);
    self->faults_reported = log_fault_total();
    report->log = log_lines_after(arena, &self->lines_reported, &report->n_log);
    report->log_total = self->lines_reported;
}

void control_pump(daemon_t *self)
{
    arena_t arena = {0};

    if (self->rejoining)
        rejoin_advance(self);
    if (keepalive_has_spoken(self->keepalive)) {
        log_fault("workerd was held up, probably by the disk of '%s'", self->folders.state);
        worker_core_report_now(self->core);
    }
    executor_act(self->executor);
    int64_t now = clock_steady();
    for (Pb__Message *message; (message = worker_core_next_message(self->core, now, &arena));) {
        if (message->body_case == PB__MESSAGE__BODY_HELLO)
            hello_complete(self, message->hello, &arena);
        else
            report_complete(self, message->report, now, &arena);
        connection_send(self->connection, message); /* a loss shows as a gap */
    }
    arena_clear(&arena);
    executor_act(self->executor);
    loop_alarm(self->loop, &self->core_alarm, worker_core_deadline(self->core));
}
