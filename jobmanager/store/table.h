/* Rows as C structures. A table's description gives each column's name and field, and the SQL, the
 * binding, the loading and the checksum all follow from it. The descriptions are in tables.c. */
#pragma once

#include "jobmanager/store/sql.h"

#include <stddef.h>

typedef ProtobufCBinaryData blob_t;

typedef enum {
    FIELD_BOOL,
    FIELD_32,
    FIELD_64,
    FIELD_REAL,
    FIELD_TEXT,
    FIELD_KEY, /* bytes of a fixed size */
    FIELD_BLOB,
    FIELD_STREAM, /* its bytes, the size of a stored file, or NULL if it is empty */
} field_type_t;

typedef struct {
    const char *name;
    field_type_t type;
    size_t offset, size;
} column_t;

#define FIELD_TYPE(field)                                                                          \
    _Generic((field),                                                                              \
        bool: FIELD_BOOL,                                                                          \
        uint32_t: FIELD_32,                                                                        \
        uint64_t: FIELD_64,                                                                        \
        int64_t: FIELD_64,                                                                         \
        double: FIELD_REAL,                                                                        \
        char *: FIELD_TEXT,                                                                        \
        curve_key_t: FIELD_KEY,                                                                    \
        digest_t: FIELD_KEY, \
        job_key_t: FIELD_KEY,                                                                      \
        blob_t: FIELD_BLOB,                                                                        \
        stream_t: FIELD_STREAM)

#define COLUMN_NAMED(name, row, field)                                                             \
    {                                                                                              \
        name, FIELD_TYPE(((row *)0)->field), offsetof(row, field), sizeof(((row *)0)->field)       \
    }
#define COLUMN(row, field) COLUMN_NAMED(#field, row, field)

typedef enum {
    TABLE_SHARED, /* the cluster cannot do without any row */
    TABLE_LOADED, /* read whole at the start */
    TABLE_ON_DEMAND,
} table_use_t;

typedef struct table {
    const char *name;
    table_use_t use;
    const column_t *columns; /* as the database orders them, which is the checksum's order too */
    size_t count;
    const char *job; /* a row's job, in SQL; NULL if the loss of a row costs nobody's work */
    const char *key; /* what it is sorted by, if not its first column */
    const char *sum; /* the column of the checksum, if not `sum` */

    /* More columns of the same row with a checksum of their own. They too begin with its key. */
    const struct table *second_part;
} table_t;

/* These give SQL, to free(): the columns' names, and the condition that a row's checksum holds. */
char *table_columns(const table_t *table);
char *table_soundness(const table_t *table);

/* Replaces any row with the same key. */
void row_write(store_t *store, const table_t *table, const void *row);

/* The same for an array of up to so many rows of that size. A full one takes one statement. */
#define ROWS_AT_ONCE 32
void rows_write(store_t *store, const table_t *table, const void *rows, size_t size, size_t count);

/* The rows that `clauses`, a string constant such as "WHERE id = ?", pick. As sql_query. */
sqlite3_stmt *rows_select(store_t *store, const table_t *table, const char *clauses,
                          const value_t *values, size_t count);

/* Fills the columns' fields from the current row, and says whether its checksum holds. Text and
 * blobs last until the statement's next step. */
bool row_load(const table_t *table, sqlite3_stmt *rows, void *row);

/* sql_row and row_load, passing over bad rows: nothing in one can be trusted, not even its key. */
bool row_next(store_t *store, const table_t *table, sqlite3_stmt *rows, void *row);

/* A constant. The columns take the first values, in order, and `where` may use further ones. */
typedef struct {
    const table_t *table;
    const char *columns[3];
    const char *where; /* NULL for all */
} update_t;

/* Leaves bad rows as they are, since a new checksum would hide their damage. */
void rows_update(store_t *store, const update_t *update, const value_t *values, size_t count);
