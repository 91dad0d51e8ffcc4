/* The manager's decisions, without I/O: events and the time go in, and batches come out.
 *
 *   core_new, core_recover for each stored record, core_start; then for ever:
 *   core_set_time, any core_on_*, and core_take_batch whenever the store is idle.
 *
 * Behind this file lie four layers, and each calls only those after it:
 *   requests/  who may ask what, each request's handler, and the answers
 *   schedule/  which task goes to which worker, and when
 *   tasks/     what becomes of tasks: results, failures, losses and dependencies
 *   state/     jobs, workers and users, the records that change them, and the batch */
#pragma once

#include "common/base/fault.h"
#include "jobmanager/core/state/batch.h"
#include "jobmanager/core/state/disk_state.h"
#include "jobmanager/core/state/inputs.h"

core_t *core_new(const core_settings_t *settings);
void core_destroy(core_t **self);
void core_configure(core_t *core, const core_settings_t *settings);

void core_recover(core_t *core, const record_t *record);

/* Leases and time limits count from here. */
void core_start(core_t *core, moment_t now);

/* Also does whatever has come due. */
void core_set_time(core_t *core, moment_t now);

/* Before core_set_time, when the manager itself was stalled: it is no worker's or client's fault
 * that none was heard meanwhile. */
void core_extend_leases(core_t *core, int64_t by);

/* The steady time by which core_set_time should be called again. */
int64_t core_deadline(const core_t *core);

/* Takes over the arena that the message lies in. Returns NULL, or a reply that depends on no
 * commit and should be sent at once; it lasts until the next call into the core. */
const Pb__Message *core_on_message(core_t *core, const sender_t *from, Pb__Message *message,
                                   arena_t *arena);
void core_on_disconnect(core_t *core, peer_t peer);

/* More of a long message has come, which a worker's heartbeats wait behind. */
void core_on_progress(core_t *core, peer_t peer);

/* Hands out what can be handed out. NULL if there is nothing to store or say. */
batch_t *core_take_batch(core_t *core);

/* The next message that need not wait for its commit, or NULL. Send all before each wait, and
 * before the store gets a batch. */
const outgoing_t *core_next_early(core_t *core);

/* Once the batch is on disk. Then send each outgoing message that has `encoded`, and destroy the
 * batch. */
void core_on_committed(core_t *core, const batch_t *batch, int64_t took);

void core_on_disk(core_t *core, disk_t disk, uint64_t free_bytes);

/* After the store has lost rows: records again those that are all in memory. */
void core_store_again(core_t *core);

/* The status that ListWorkers reports for the manager itself; it is copied. */
void core_set_status(core_t *core, const Pb__NodeStatus *status);

typedef struct {
    uint32_t workers, slots, busy;
    bool working; /* some task runs or could run */
    bool paused;
    int64_t active_at; /* steady time of the last client request, or end of a job */
} core_summary_t;

core_summary_t core_summary(const core_t *core);

/* Before an exit: records what would otherwise be stored a little later. */
void core_flush(core_t *core);
void core_stop_workers(core_t *core);

/* Makes `key` an admin's, unless it is already. False if that key was revoked. */
bool core_admit_admin(core_t *core, const char *name, const curve_key_t *key);

/* After core_start. True if the keys come from a backup and may have been revoked since. They then
 * get nothing done until workers have been heard, or until core_confirm_keys. */
bool core_find_unconfirmed_keys(core_t *core);
void core_confirm_keys(core_t *core, const char *by);

/* Revokes the keys of a list that this manager signed; false if it did not. */
bool core_recall_revocations(core_t *core, ProtobufCBinaryData list);

/* 200, ZAP_UNKNOWN_KEY or ZAP_REVOKED_KEY. */
int core_check_key(core_t *core, const curve_key_t *key);

bool core_owns_folder(core_t *core, const job_folder_t *folder);

/* The id of the job whose folder it is, or 0. */
uint64_t core_folder_job(core_t *core, const job_folder_t *folder);

/* What that attempt stored is damaged, so the job's next retry runs its task again. */
void core_on_damaged_file(core_t *core, const job_folder_t *folder, uint32_t task,
                          uint32_t attempt);
bool core_has_damaged_files(core_t *core, const job_folder_t *folder);

/* All of that save is on disk. The core answers the Put. */
void core_on_save_stored(core_t *core, peer_t peer, uint64_t request, const job_folder_t *folder,
                         uint32_t task, const save_t *save);
void core_on_save_damaged(core_t *core, const job_folder_t *folder, uint32_t task,
                          const save_t *save);

/* A Put of that task's stream was refused. Its worker keeps asking. */
void core_on_no_room(core_t *core, const job_folder_t *folder, uint32_t task);

/* How many more bytes its owner may store, of that task's results or, for 0, of blobs. */
uint64_t core_quota_room(core_t *core, const job_folder_t *folder, uint32_t task);

/* A Put went past that. The words for its sender last until the next call into the core. */
const char *core_on_over_quota(core_t *core, const job_folder_t *folder, uint32_t task,
                               uint64_t size);

/* The first keeps a user's sum near the truth between two calls of the second. */
void core_on_files_changed(core_t *core, const job_folder_t *folder, int64_t change);
void core_on_files_measured(core_t *core, uint32_t owner, const folder_use_t *folders,
                            size_t count);

/* Of the latest sound timed backup, for ListWorkers to report. */
void core_set_backup_time(core_t *core, int64_t wall);

bool core_attempt_is_held(core_t *core, const job_folder_t *folder, uint32_t task,
                          uint32_t attempt);

/* Whether its worker was lost lately. */
bool core_attempt_was_lost(core_t *core, const job_folder_t *folder, uint32_t task,
                           uint32_t attempt);

/* For a Put, Get or backup, which others carry out. NULL if it is allowed, else the refusal. */
const Pb__Message *core_permit(core_t *core, const sender_t *from, const Pb__Message *message,
                               job_folder_t *folder);

/* The same for a tunnel's message. `route` is what the last call left, or all zeroes. */
const Pb__Message *core_permit_tunnel(core_t *core, const sender_t *from,
                                      const Pb__Message *message, tunnel_route_t *route);
