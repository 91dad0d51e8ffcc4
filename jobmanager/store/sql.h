/* The store's connection and statements. An error sticks until the transaction ends, so that the
 * code between need not check each call. */
#pragma once

#include "jobmanager/store/store.h"

#include <sqlite3.h>
#include <string.h>

#define STATEMENTS_LIMIT 256 /* well over the number of statements in the source */
#define COLUMNS_LIMIT 32
#define KNOWN_JOBS 16

/* Someone reading with sqlite3 holds a lock only for a moment. */
#define BUSY_TIMEOUT_MS 2000

struct store {
    sqlite3 *db;
    struct prepared {
        const void *subject; /* a table or an update, if the SQL was made from one */
        const char *query;
        sqlite3_stmt *statement;
    } prepared[STATEMENTS_LIMIT];
    bool failed;
    disk_t trouble; /* the kind of the latest error */
    char error[256];
    bool suspicious; /* a row was missing or bad, so its page may be malformed */
    int64_t check_at;
    unsigned rebuilds;
    bool unrepairable;
    bool checkpoint_fails;
    sqlite3_stmt *task_row;
    bool has_maintenance;
    sqlite3 *copy;
    sqlite3_backup *backup;
    outcomes_builder_t outcomes;
    bytes_t scratch;
    const store_files_t *files;
    struct known_job *known_jobs[KNOWN_JOBS]; /* the latest first: reuse/known_jobs.c */
};

typedef struct {
    enum { /* these numbers go into checksums */
        VALUE_NULL,
        VALUE_NUMBER,
        VALUE_TEXT,
        VALUE_BLOB,
        VALUE_REAL
    } kind;
    int64_t number; /* or the size */
    union {
        const void *bytes;
        double real;
    };
} value_t;

#define NO_VALUE ((value_t){VALUE_NULL, 0, {NULL}})
#define NUMBER(n) ((value_t){VALUE_NUMBER, (int64_t)(n), {NULL}})
#define REAL(x) ((value_t){VALUE_REAL, 0, .real = (x)})
#define TEXT(text) ((value_t){VALUE_TEXT, (int64_t)strlen(text), {text}})
#define BLOB(bytes, size) ((value_t){VALUE_BLOB, (int64_t)(size), {bytes}})
#define NO_VALUES NULL, 0
#define VALUES(...) (value_t[]){__VA_ARGS__}, sizeof((value_t[]){__VA_ARGS__}) / sizeof(value_t)

/* The statement with those values bound, which must outlive its use; NULL after an error.
 * `query` is a string constant: it is prepared once, and then found by its address. */
sqlite3_stmt *sql_query(store_t *store, const char *query, const value_t *values, size_t count);

/* The steps of sql_query, for SQL that is put together. A statement is known by two addresses.
 * sql_keep prepares one that sql_find did not find, and frees `text`. */
sqlite3_stmt *sql_find(store_t *store, const void *subject, const char *query);
sqlite3_stmt *sql_keep(store_t *store, const void *subject, const char *query, char *text);
void sql_bind(sqlite3_stmt *statement, size_t already_bound, const value_t *values, size_t count);

/* Steps to the next row; at the end, or after an error, resets the statement and is false. */
bool sql_row(store_t *store, sqlite3_stmt *statement);

void sql_run(store_t *store, const char *query, const value_t *values, size_t count);
int64_t sql_number(store_t *store, const char *query, const value_t *values, size_t count);
void sql_script(store_t *store, const char *text);
void sql_fail(store_t *store, disk_t trouble, const char *cause);
bool status_is_damage(int status);

/* checksum.c. In SQL, checksum(...) gives the same. */
int64_t values_checksum(const value_t *values, size_t count);
void checksum_register(store_t *store);

/* Reads the row's first `count` columns, and says whether the next is their checksum. The values
 * last until its next step. */
bool values_read(sqlite3_stmt *row, value_t *values, size_t count);

/* Reports and forgets an error, rolling back. */
bool sql_outcome(store_t *store, fault_t *fault);

/* Rows of `tasks`, `items` and `attempts` are keyed by job and task in one number. */
static inline int64_t task_key(uint64_t job, uint64_t task)
{
    return (int64_t)(job << 32 | task);
}

/* Whether the task of a row of `tasks` has ended for good, which it has unless it is in a span. */
#define TASK_HAS_ENDED                                                                             \
    "coalesce((SELECT first > (tasks.id & 0xffffffff) FROM spans WHERE job = tasks.id >> 32"       \
    " AND last >= (tasks.id & 0xffffffff) ORDER BY last LIMIT 1), 1)"

/* schema.c */
bool schema_prepare(store_t *store, identity_t *identity, fault_t *fault);
void schema_create(store_t *store, size_t from_version);
void tables_sum_store(store_t *store);

/* migrate_digests.c */
void digests_migrate(store_t *store);

/* store.c, load.c, rebuild.c, wal.c */
bool shared_rows_check(store_t *store, fault_t *fault);
store_t *store_connect(const char *path, const char *vfs, fault_t *fault);
bool pages_are_whole(store_t *store, const char *table); /* NULL for all */
bool pages_repair(store_t *store); /* outside a transaction; true if it rebuilt the database */
bool wal_is_whole(const char *path);

/* write.c, extras.c */
void record_write(store_t *store, const record_t *record);
void extra_write(store_t *store, const record_t *record);
ProtobufCBinaryData blob_encode(bytes_t *buffer, const void *message);

/* read.c, extras.c, results.c */
void outgoing_fill(store_t *store, outgoing_t *outgoing, arena_t *arena);
void outgoing_is_damaged(store_t *store, outgoing_t *outgoing, fill_t part, uint32_t task);
void *blob_decode(ProtobufCBinaryData blob, arena_t *arena, const ProtobufCMessageDescriptor *type);
Pb__JobSpec *spec_read(store_t *store, outgoing_t *outgoing, arena_t *arena);
Pb__Items *items_read(store_t *store, outgoing_t *outgoing, arena_t *arena);
Pb__Parents *parents_read(store_t *store, int64_t id, arena_t *arena);
Pb__Items *inputs_read(store_t *store, outgoing_t *outgoing, arena_t *arena);
void notes_read(store_t *store, outgoing_t *outgoing, Pb__Mail *mail, arena_t *arena);
void results_fill(store_t *store, outgoing_t *outgoing, Pb__Results *results, arena_t *arena);
void output_write(store_t *store, int64_t id, const outcome_t *outcome, freed_files_t *files);

/* Adds those streams to the outcome of an attempt. False if its row is bad. */
bool output_read(store_t *store, int64_t id, uint32_t streams, outcome_t *outcome, arena_t *arena);
uint32_t outputs_dropped_through(store_t *store, int64_t id);
void outcomes_walk(store_t *store, outgoing_t *outgoing);
void result_is_damaged(store_t *store, outgoing_t *outgoing, uint32_t task);

/* False if its row is missing or bad. The streams last until the next call, or until the
 * outgoing message is encoded. */
bool outcome_read(store_t *store, uint64_t job, uint32_t task, outcome_t *outcome);

/* reuse/ */
void lookup_run(store_t *store, struct lookup *lookup);
void inputs_remove(store_t *store, uint64_t job, uint32_t first, uint32_t last);
void reuse_notes_read(store_t *store, const outgoing_t *outgoing, Pb__JobInfo *info,
                      arena_t *arena);
void known_jobs_free(store_t *store);

/* causes.c */
void causes_register(store_t *store);
void causes_add(store_t *store, uint64_t job, uint32_t first, uint32_t last);
void causes_read(store_t *store, uint64_t job, Pb__JobInfo *info, arena_t *arena);
