/* The parts of a running workerd. */
#pragma once

#include "worker/exec/executor.h"
#include "worker/folders.h"
#include "worker/net/enrol.h"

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

    /* service.c */
    watch_t signals;
    alarm_t watchdog, publishing;
    int64_t watchdog_interval, published_at;
    uint64_t published_mark;

    /* Once it has joined. */
    identity_t identity;
    executor_settings_t executor_settings;
    worker_core_t *core;
    connection_t *connection;
    bulk_t *bulk;
    executor_t *executor;

    /* control.c */
    alarm_t core_alarm;
    bool welcomed;
    int64_t name_taken_since, refusal_logged_at;
    unsigned long faults_reported;
    float load;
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

/* control.c: between the core and the manager */
bool control_connect(daemon_t *self, fault_t *fault);

/* Carries out all that the core has decided. After every turn of the loop. */
void control_pump(daemon_t *self);
