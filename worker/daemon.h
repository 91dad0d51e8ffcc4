/* The parts of a running workerd. */
#pragma once

#include "common/net/discovery.h"
#include "worker/desktop/desktop.h"
#include "worker/desktop/sleep_lock.h"
#include "worker/executor/tunnel_server.h"
#include "worker/folders.h"
#include "worker/net/enrol.h"
#include "worker/net/keepalive.h"
#include "worker/net/peer_server.h"

typedef struct {
    int argc;
    char **argv;
    options_t options;
    arena_t arena;
    folders_t folders;
    loop_t *loop;
    int64_t started_at; /* by the wall clock */
    fault_t failure;    /* why it is exiting, if not because it was asked to */
    bool stopping;

    /* lifetime.c */
    int64_t born_at, idle_since;
    int64_t closes_at; /* when its hours next end; 0 for never */

    /* restart.c */
    bool restart_asked, restarts;

    /* service.c */
    watch_t signals;
    alarm_t watchdog, publishing;
    int64_t watchdog_interval, published_at;
    uint64_t published_mark;

    /* Once it has joined. */
    identity_t identity;
    inventory_t inventory;
    load_monitor_t *monitor;
    float speed;
    uint32_t spare_cores; /* beyond its slots: others may fill these without slowing a task */
    executor_settings_t executor_settings;
    worker_core_t *core;
    connection_t *connection;
    keepalive_t *keepalive;
    bulk_t *bulk;
    key_pair_t peer_keys;
    downloads_t *downloads;
    peer_server_t *peer_server;
    executor_t *executor;
    tunnel_server_t *tunnel_server;
    desktop_t *desktop;
    sleep_lock_t *sleep_lock;
    alarm_t driver_alarm;

    /* repair.c */
    alarm_t repairing;
    int64_t repaired_at;
    bool unfit;

    /* control.c */
    alarm_t core_alarm;
    seeker_t seeker;
    enrolment_t *rejoining;
    bool welcomed;
    unsigned outage_states; /* bit S: that state of the link has been logged since it was last up */
    int64_t name_taken_since, refusal_logged_at;
    unsigned long faults_reported, lines_reported;
    float load;
    uint64_t scratch_free;
    int64_t load_read_at;
} daemon_t;

/* service.c: what the host's service manager and nodestatus see */

/* Signals and the watchdog. Before any thread is started. */
bool service_start(daemon_t *self, fault_t *fault);

/* It has started, though it may not have reached its manager. */
void service_announce(daemon_t *self);

/* The status may have changed. */
void service_publish_soon(daemon_t *self);
Pb__NodeStatus *service_describe(const daemon_t *self, arena_t *arena);

/* All zeroes before it has joined. */
worker_status_t service_status(const daemon_t *self);

/* Tasks, or results that the manager does not know of yet. */
bool service_has_work(const daemon_t *self);

/* In the cluster. It differs from the setting on a clone that kept its original's. */
const char *service_name(const daemon_t *self);

/* failure.c */

/* As it exits with `failure`. */
void failure_report(daemon_t *self);

/* For a Hello; NULL if there is none. */
Pb__Failure *failure_undelivered(const daemon_t *self, arena_t *arena);
void failure_on_welcome(const daemon_t *self);

/* lifetime.c */

/* Sets `stopping` when it is time. Before every turn; returns the latest for the next. */
int64_t lifetime_keep(daemon_t *self);
uint64_t lifetime_closes_in(void *daemon, int64_t now);

/* restart.c */

#define RESTART_STATUS 75 /* as in workerd.service */

void restart_ask(daemon_t *self);

/* Like lifetime_keep, and sets `restarts` too. */
int64_t restart_keep(daemon_t *self);

/* protection.c: decides how the machine is kept safe from tasks, and says what cannot be done */
void protection_arrange(daemon_t *self);

/* late_driver.c: offers the GPUs once their driver answers */
void late_driver_await(daemon_t *self);

/* repair.c */

void repair_start(daemon_t *self);

/* For the executor. */
int64_t repair_after_failure(void *context, bool out_of_room);

/* control.c: between the core and the manager */
bool control_connect(daemon_t *self, fault_t *fault);

/* What a Hello says of the worker has changed. */
void control_describe_again(void *context);

/* For the load monitor. */
void control_on_outside_use(void *context);

/* Carries out all that the core has decided. After every turn of the loop. */
void control_pump(daemon_t *self);
