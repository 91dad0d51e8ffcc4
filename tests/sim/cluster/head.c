/* Follows jobmanager/commits.c: one batch is with the store while the next one fills. */
#include "tests/sim/cluster/head.h"

#include "jobmanager/core/state/state.h"
#include "jobmanager/store/sql.h"
#include "tests/sim/cluster/chance.h"
#include "tests/sim/cluster/disk.h"
#include "tests/sim/cluster/network.h"
#include "tests/sim/cluster/stored.h"
#include "tests/sim/cluster/trace.h"

#include <time.h>

#define WALL_AT_START (1800000000 * SECOND)
#define RETRY_DELAY (250 * MILLISECOND)

head_t head;

static void on_turn(void *unused);
static void on_write(void *unused);

static moment_t moment(void)
{
    return (moment_t){agenda_now() + head.steady_offset,
                      agenda_now() + WALL_AT_START + head.wall_offset};
}

static int64_t stopwatch(void)
{
    struct timespec now = {0};

    if (head.costs)
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 * SECOND + now.tv_nsec;
}

static void core_charge(int64_t since)
{
    int64_t took = stopwatch() - since;

    if (head.costs) {
        head.costs->core += took;
        head.costs->longest = MAX(head.costs->longest, took);
    }
}

static void time_tell(void)
{
    int64_t since = stopwatch();

    core_set_time(head.core, moment());
    core_charge(since);
}

static void disk_tell(void)
{
    disk_t disk = head.full ? DISK_FULL : DISK_FINE;

    core_on_disk(head.core, head.stuck ? DISK_STUCK : disk, head.full ? 0 : GIB);
}

static bool crashes_at(crash_point_t point)
{
    crash_t crash = head.planned;

    if (crash.point != point || crash.commits_before > 0)
        return false;
    head.planned.point = CRASH_NOT;
    head_crash(crash.power_cut, crash.downtime);
    return true;
}

static void batch_release(int64_t took)
{
    batch_t *batch = head.batch;

    for (size_t i = 0; i < batch->count; i++) {
        const outgoing_t *outgoing = batch->at[i].outgoing;

        if (outgoing && outgoing->peer && outgoing->encoded.count)
            network_send(outgoing->peer, &outgoing->encoded);
    }
    for (size_t i = 0; i < batch->notices.count; i++)
        trace("manager logs: %s", batch->notices.at[i].text);
    for (size_t i = 0; i < batch->destroyed.count; i++)
        stored_remove(&batch->destroyed.at[i]);
    core_on_committed(head.core, batch, took);
    batch_destroy(&head.batch);
}

static bool batch_write(void)
{
    fault_t fault;
    int64_t since = stopwatch();
    bool written = store_execute(head.store, head.batch, &fault);

    if (head.costs)
        head.costs->store += stopwatch() - since;
    if (!written) {
        expect(head.full || disk_has_stopped(), "store: %s", fault.text);
        return false;
    }
    if (head.watcher.written)
        head.watcher.written(head.batch);
    return true;
}

static void on_late_crash(void *unused)
{
    (void)unused;
    crashes_at(CRASH_AFTER_REPLY);
}

static void on_written(void *unused)
{
    if (crashes_at(CRASH_BEFORE_REPLY))
        return;
    time_tell();
    batch_release(agenda_now() - head.taken_at);
    if (head.planned.commits_before > 0)
        head.planned.commits_before--;
    else if (head.planned.point == CRASH_AFTER_REPLY && !head.boot.serial)
        event_after(&head.boot, chance_between(0, 3 * weather.latency), on_late_crash, NULL);
    on_turn(unused);
}

static void on_write(void *unused)
{
    bool was_stuck = head.stuck;

    if (crashes_at(CRASH_BEFORE_COMMIT))
        return;
    if (head.planned.point == CRASH_IN_COMMIT && head.planned.commits_before == 0)
        disk_stop_after((unsigned)chance_between(0, 12));
    head.stuck = !batch_write();
    if (disk_has_stopped() && crashes_at(CRASH_IN_COMMIT))
        return;
    disk_resume();
    head.commits += !head.stuck && head.batch->records;
    head.was_stuck |= head.stuck;
    if (head.stuck || was_stuck)
        disk_tell();
    if (head.stuck)
        event_after(&head.commit, RETRY_DELAY, on_write, unused);
    else
        event_after(&head.commit, chance_between(1, head.commit_time / 2), on_written, unused);
}

static void maintenance_do(void)
{
    fault_t fault;

    if (store_has_maintenance(head.store) && one_in(2))
        expect(store_do_maintenance(head.store, &fault) || head.full, "store: %s", fault.text);
}

static void early_send(void)
{
    static bytes_t encoded;

    for (const outgoing_t *outgoing; (outgoing = core_next_early(head.core));) {
        encoded.count = 0;
        wire_encode(outgoing->message, &encoded);
        network_send(outgoing->peer, &encoded);
        head.early_messages++;
    }
}

static bool batch_take(void)
{
    int64_t since = stopwatch();

    head.first_new_step = head.core->batch->count;
    head.batch = core_take_batch(head.core);
    core_charge(since);
    early_send();
    head.taken_at = agenda_now();
    if (head.watcher.taken)
        head.watcher.taken(head.core, head.batch);
    return head.batch != NULL;
}

static void on_turn(void *unused)
{
    time_tell();
    head.first_new_step = head.core->batch->count;
    early_send();
    if (head.watcher.scheduled && head.core->batch->count > head.first_new_step)
        head.watcher.scheduled(head.core, head.core->batch);
    while (!head.batch && batch_take()) {
        if (head.batch->records || head.batch->fills) {
            maintenance_do();
            event_after(&head.commit, chance_between(1, 3 * head.commit_time / 2), on_write, NULL);
        } else {
            batch_write();
            batch_release(0);
        }
    }

    int64_t deadline = core_deadline(head.core);

    event_set(&head.turn, deadline == INT64_MAX ? deadline : deadline - head.steady_offset, on_turn,
              unused);
}

static const Pb__Message *message_serve(const sender_t *from, Pb__Message *message, arena_t *arena)
{
    job_folder_t folder;

    if (message->body_case != PB__MESSAGE__BODY_PUT && message->body_case != PB__MESSAGE__BODY_GET)
        return core_on_message(head.core, from, message, arena);

    const Pb__Message *refusal = core_permit(head.core, from, message, &folder);
    const Pb__Put *put = message->body_case == PB__MESSAGE__BODY_PUT ? message->put : NULL;

    if (refusal || !put || !stream_is_save(put->file->stream))
        return refusal ?: stored_serve(&folder, message, arena);
    core_on_save_stored(head.core, from->peer, message->request, &folder, put->file->task,
                        &(save_t){put->file->attempt, put->file->stream, put->size});
    return NULL;
}

void head_on_bytes(const sender_t *from, const uint8_t *bytes, size_t size)
{
    static bytes_t encoded;
    arena_t arena = {0};
    Pb__Message *message = wire_decode(&arena, bytes, size);

    expect(message, "codec: the manager cannot decode a message from %s", from->address);
    trace_message(from->address, "manager", message);
    if (head.watcher.heard)
        head.watcher.heard(message);
    head.messages++;
    time_tell();

    int64_t since = stopwatch();
    const Pb__Message *reply = message_serve(from, message, &arena);

    core_charge(since);
    if (reply) {
        encoded.count = 0;
        wire_encode(reply, &encoded);
        network_send(from->peer, &encoded);
    }
    arena_clear(&arena);
    event_after(&head.turn, 0, on_turn, NULL);
}

void head_on_disconnect(peer_t peer)
{
    if (!head.core)
        return;
    time_tell();
    core_on_disconnect(head.core, peer);
    event_after(&head.turn, 0, on_turn, NULL);
}

static void record_recover(void *core, const record_t *record)
{
    core_recover(core, record);
}

core_t *head_load(void)
{
    core_t *core = core_new(&head.settings);
    fault_t fault;

    expect(store_load(head.store, record_recover, core, &fault), "recovery: %s", fault.text);
    return core;
}

static void on_boot(void *unused)
{
    identity_t identity = {.database = head.database};
    fault_t fault;

    trace("manager starts");
    disk_resume();
    disk_set_full(false); /* the daemon's ballast makes room for this */
    head.store = store_open("state", DISK_VFS, &identity, &fault);
    expect(head.store, "recovery: %s", fault.text);
    if (head.pragmas)
        sql_script(head.store, head.pragmas);

    int64_t since = stopwatch();

    head.core = head_load();
    core_charge(since);
    if (head.watcher.recovered)
        head.watcher.recovered(head.core);
    core_start(head.core, moment());
    head_set_disk_full(head.full);
    on_turn(unused);
}

void head_stop(void)
{
    disk_stop_after(0);
    store_close(&head.store);
    batch_destroy(&head.batch);
    core_destroy(&head.core);
    event_clear(&head.turn);
    event_clear(&head.commit);
    event_clear(&head.boot);
    head.stuck = false;
}

void head_crash(bool power_cut, int64_t downtime)
{
    if (!head.core)
        return;
    trace("manager %s", power_cut ? "loses power" : "is killed");
    head_stop();
    head.crashes++;

    /* A machine without power resets no connection until it is back and is sent something. */
    network_on_manager_down(power_cut && one_in(2) ? MIN(downtime + SECOND, SILENCE_LIMIT)
                                                   : weather.latency);
    if (power_cut) {
        disk_cut_power();
        head.steady_offset = chance_spread(SECOND, DAY) - agenda_now();
    }
    event_after(&head.boot, downtime, on_boot, NULL);
}

bool head_back_up(void)
{
    bool finished = false;
    fault_t fault;

    if (!head.core || head.full)
        return false;
    trace("manager is backed up");
    expect(store_backup_begin(head.store, DISK_COPY, &fault), "restore: %s", fault.text);
    while (!finished)
        expect(store_backup_step(head.store, &finished, &fault), "restore: %s", fault.text);
    stored_back_up();
    return true;
}

void head_restore(int64_t downtime)
{
    identity_t identity = {0};
    fault_t fault;

    head_crash(true, downtime);
    trace("manager is restored");
    disk_restore();
    stored_restore();
    disk_resume();
    disk_set_full(false);

    store_t *store = store_open("state", DISK_VFS, &identity, &fault);

    expect(store && store_set_database(store, ++head.database, &fault), "restore: %s", fault.text);
    store_close(&store);
}

void head_set_disk_full(bool full)
{
    head.full = full;
    disk_set_full(full);
    if (head.core) {
        disk_tell();
        event_after(&head.turn, 0, on_turn, NULL);
    }
}

void head_commit_now(void)
{
    if (batch_take()) {
        batch_write();
        batch_release(0);
    }
}

void head_start(void)
{
    curve_key_t admin = head_admin_key();

    head.keys_made = 0;
    head.steady_offset = HOUR;
    head.database = 1;
    disk_format();
    stored_clear();
    on_boot(NULL);
    core_admit_admin(head.core, "admin", &admin);
    head_commit_now();
}
