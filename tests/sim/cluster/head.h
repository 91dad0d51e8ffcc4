/* The manager's machine: the real core and store, and a stand-in for the daemon around them. */
#pragma once

#include "jobmanager/core/core.h"
#include "jobmanager/store/store.h"
#include "tests/sim/cluster/agenda.h"

/* Any of these may be NULL. */
typedef struct {
    void (*recovered)(core_t *core); /* before it starts */
    void (*heard)(const Pb__Message *message);
    void (*taken)(core_t *core, const batch_t *batch);    /* NULL if there was nothing to do */
    void (*scheduled)(core_t *core, const batch_t *open); /* between two of those */
    void (*written)(const batch_t *batch);
} head_watcher_t;

typedef enum {
    CRASH_NOT,
    CRASH_BEFORE_COMMIT,
    CRASH_IN_COMMIT,
    CRASH_BEFORE_REPLY,
    CRASH_AFTER_REPLY,
} crash_point_t;

typedef struct {
    crash_point_t point;
    unsigned commits_before;
    bool power_cut;
    int64_t downtime;
} crash_t;

/* Real processor time, in nanoseconds. */
typedef struct {
    int64_t core, store;
    int64_t longest; /* of one call into the core */
} head_costs_t;

typedef struct {
    core_settings_t settings;
    head_watcher_t watcher;
    int64_t commit_time;
    head_costs_t *costs; /* added to, unless NULL */
    const char *pragmas; /* run after each opening of the store; may be NULL */

    core_t *core; /* NULL while it is down */
    store_t *store;
    uint64_t database;
    batch_t *batch; /* on its way to the disk */
    int64_t taken_at, steady_offset, wall_offset;
    bool stuck, was_stuck, full;
    crash_t planned;
    event_t turn, commit, boot;
    uint64_t commits, crashes, messages, early_messages, keys_made;
    size_t first_new_step; /* of the batch that the watcher is shown */
} head_t;

extern head_t head;

/* Set the first group of fields, then start it on an empty disk. */
void head_start(void);
void head_stop(void);
void head_commit_now(void);

/* enrolment.c: admits a key under that name, by invitation. The first admin is "admin". */
curve_key_t head_enrol(const char *name, Pb__Role role);
curve_key_t head_enrol_own_worker(curve_key_t user);
curve_key_t head_admin_key(void);

void head_crash(bool power_cut, int64_t downtime);
void head_set_disk_full(bool full);

/* False if the manager is down or its disk is full. */
bool head_back_up(void);

/* The machine is lost, and another starts from the backup with a new database id. */
void head_restore(int64_t downtime);

/* A new core with what the store now holds. */
core_t *head_load(void);

void head_on_bytes(const sender_t *from, const uint8_t *bytes, size_t size);
void head_on_disconnect(peer_t peer);
