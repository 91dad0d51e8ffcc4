/* The manager's state in SQLite: the only SQL. One connection, for one thread at a time. */
#pragma once

#include "common/base/fault.h"
#include "jobmanager/core/state/batch.h"
#include "jobmanager/core/state/disk_state.h"

typedef struct store store_t;

/* What makes one manager differ from another. */
typedef struct {
    uint64_t database;
    curve_key_t secret_key;
} identity_t;

/* A new database takes `identity`; an old one overwrites it with its own. `vfs` may be NULL. */
store_t *store_open(const char *path, const char *vfs, identity_t *identity, fault_t *fault);
void store_close(store_t **self);

typedef struct {
    job_folder_t folder;
    uint32_t task, attempt;
    Pb__Stream stream;
} stream_name_t;

typedef enum {
    SHARE_ABSENT, /* as while it is still on its worker */
    SHARE_DAMAGED,
    SHARE_DONE,
} share_t;

/* A stream of up to this size is read through before it is shared. Its readers check any other. */
#define SHARE_CHECKED (4 * MIB)

/* What --reuse needs of the file store. Without it, only what is in the database can be reused. */
typedef struct {
    bool (*blob_read)(const job_folder_t *folder, const digest_t *digest, size_t limit,
                      bytes_t *bytes);
    bool (*fingerprint)(const stream_name_t *stream, digest_t *digest); /* as in a HeldResult */
    share_t (*share)(const stream_name_t *from, const stream_name_t *to, uint64_t size);
    void (*unshare)(const stream_name_t *stream);
    bool (*sync)(const job_folder_t *folder);
} store_files_t;

void store_use_files(store_t *self, const store_files_t *files);

/* Yields the records that rebuild the state, each after those that it refers to. A bad row is left
 * out, and a job that lacks one of its two main rows comes as STOP_BROKEN. It fails if the damage
 * is to what the whole cluster shares. */
typedef void record_sink_t(void *context, const record_t *record);
bool store_load(store_t *self, record_sink_t *sink, void *context, fault_t *fault);

/* Writes the records, completes and encodes the outgoing messages, and commits. After a failure
 * nothing has changed, and the same batch may be tried again. */
bool store_execute(store_t *self, batch_t *batch, fault_t *fault);

/* Of what kind the latest failure was. */
disk_t store_trouble(const store_t *self);

/* Commits are safe in the log, but cannot be copied from there into the database. */
bool store_checkpoint_fails(const store_t *self);

/* How often it was rebuilt around damaged pages, which may have lost rows. */
unsigned store_rebuilds(const store_t *self);

/* Deleting a destroyed job's rows and giving the space back go in slices, between batches. */
bool store_has_maintenance(const store_t *self);
bool store_do_maintenance(store_t *self, fault_t *fault);

/* A consistent copy, also in slices. It follows the commits made meanwhile. */
bool store_backup_begin(store_t *self, const char *path, fault_t *fault);
bool store_backup_step(store_t *self, bool *finished, fault_t *fault);

/* Whether all of such a copy is sound. If not, `job` is one that the damage hits, or 0 for unknown.
 */
bool store_audit(const char *path, uint64_t *job);

/* Yields each stream that such a copy says is a stored file. */
typedef void stream_sink_t(void *context, const job_folder_t *folder, uint32_t task,
                           uint32_t attempt, Pb__Stream stream);
void store_list_streams(const char *path, stream_sink_t *sink, void *context);

/* For a restored copy, so that nothing said about the old one fits it. */
bool store_set_database(store_t *self, uint64_t database, fault_t *fault);
