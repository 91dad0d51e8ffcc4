/* The store's connection and statements. An error sticks until the transaction ends, so that the
 * code between need not check each call. */
#pragma once

#include "jobmanager/store/store.h"

#include <sqlite3.h>

#define STATEMENTS_LIMIT 128

/* Someone reading with sqlite3 holds a lock only for a moment. */
#define BUSY_TIMEOUT_MS 2000

struct store {
    sqlite3 *db;
    struct prepared {
        const char *query;
        sqlite3_stmt *statement;
    } prepared[STATEMENTS_LIMIT];
    bool failed;
    char error[256];
    bool has_chores;
    sqlite3 *copy;
    sqlite3_backup *backup;
    outcomes_builder_t outcomes;
    bytes_t scratch;
};

typedef struct {
    enum {
        VALUE_NUMBER,
        VALUE_TEXT,
        VALUE_BLOB,
        VALUE_REAL
    } kind;
    int64_t number;
    const void *bytes;
    double real;
} value_t;

#define NUMBER(n) ((value_t){VALUE_NUMBER, (int64_t)(n), NULL, 0})
#define REAL(x) ((value_t){VALUE_REAL, 0, NULL, x})
#define TEXT(text) ((value_t){VALUE_TEXT, -1, text, 0})
#define BLOB(bytes, size) ((value_t){VALUE_BLOB, (int64_t)(size), bytes, 0})
#define NO_VALUES NULL, 0
#define VALUES(...) (value_t[]){__VA_ARGS__}, sizeof((value_t[]){__VA_ARGS__}) / sizeof(value_t)

/* The statement with those values bound, which must outlive its use; NULL after an error.
 * `query` is a string constant: it is prepared once, and then found by its address. */
sqlite3_stmt *sql_query(store_t *store, const char *query, const value_t *values, size_t count);

/* Steps to the next row; at the end, or after an error, resets the statement and is false. */
bool sql_row(store_t *store, sqlite3_stmt *statement);

void sql_run(store_t *store, const char *query, const value_t *values, size_t count);
int64_t sql_number(store_t *store, const char *query, const value_t *values, size_t count);
void sql_script(store_t *store, const char *text);
void sql_fail(store_t *store, const char *cause);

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

/* schema.c, write.c, read.c, extras.c, causes.c */
bool schema_prepare(store_t *store, identity_t *identity, fault_t *fault);
void record_write(store_t *store, const record_t *record);
void letter_fill(store_t *store, letter_t *letter, arena_t *arena);
void extra_write(store_t *store, const record_t *record);
Pb__Items *inputs_read(store_t *store, const letter_t *letter, arena_t *arena);
void notes_read(store_t *store, uint64_t job, Pb__Mail *mail, arena_t *arena);
void *column_message(store_t *store, sqlite3_stmt *row, int column, arena_t *arena,
                     const ProtobufCMessageDescriptor *type);
value_t value_encoded(bytes_t *buffer, const void *message);
void causes_register(store_t *store);
void causes_add(store_t *store, uint64_t job, uint32_t first, uint32_t last);
void causes_read(store_t *store, uint64_t job, Pb__JobInfo *info, arena_t *arena);
