#include "jobmanager/store/table.h"

#include <stdlib.h>

static const char *sum_column(const table_t *table)
{
    return table->sum ?: "sum";
}

static void names_add(bytes_t *sql, const table_t *table, size_t from)
{
    for (size_t i = from; i < table->count; i++)
        bytes_format(sql, "%s%s", i ? ", " : "", table->columns[i].name);
}

char *table_columns(const table_t *table)
{
    bytes_t sql = {0};

    names_add(&sql, table, 0);
    return (char *)sql.at;
}

char *table_soundness(const table_t *table)
{
    bytes_t sql = {0};

    bytes_format(&sql, "%s IS checksum(", sum_column(table));
    names_add(&sql, table, 0);
    bytes_format(&sql, ")");
    return (char *)sql.at;
}

static char *insert_sql(const table_t *table, size_t rows)
{
    bytes_t sql = {0};
    size_t count = 1;

    bytes_format(&sql, "REPLACE INTO %s (%s", table->name, table->columns[0].name);
    for (const table_t *part = table; part; part = part->second_part) {
        names_add(&sql, part, 1);
        bytes_format(&sql, ", %s", sum_column(part));
        count += part->count;
    }
    for (size_t i = 0; i < rows * count; i++)
        bytes_format(&sql, i == 0 ? ") VALUES (?" : i % count == 0 ? "), (?" : ", ?");
    bytes_format(&sql, ")");
    return (char *)sql.at;
}

static char *select_sql(const table_t *table, const char *clauses)
{
    bytes_t sql = {0};

    bytes_format(&sql, "SELECT ");
    names_add(&sql, table, 0);
    bytes_format(&sql, ", %s FROM %s %s", sum_column(table), table->name, clauses);
    return (char *)sql.at;
}

/* The number of the parameter that gives that column its new value, or 0. */
static size_t update_parameter(const update_t *update, const char *column)
{
    for (size_t i = 0; i < COUNT_OF(update->columns) && update->columns[i]; i++)
        if (strcmp(update->columns[i], column) == 0)
            return i + 1;
    return 0;
}

static char *update_sql(const update_t *update)
{
    const table_t *table = update->table;
    char *sound = table_soundness(table);
    bytes_t sql = {0};

    bytes_format(&sql, "UPDATE %s SET ", table->name);
    for (size_t i = 0; i < COUNT_OF(update->columns) && update->columns[i]; i++)
        bytes_format(&sql, "%s = ?%zu, ", update->columns[i], i + 1);
    bytes_format(&sql, "%s = checksum(", sum_column(table));
    for (size_t i = 0; i < table->count; i++) {
        size_t parameter = update_parameter(update, table->columns[i].name);

        if (parameter)
            bytes_format(&sql, "%s?%zu", i ? ", " : "", parameter);
        else
            bytes_format(&sql, "%s%s", i ? ", " : "", table->columns[i].name);
    }
    bytes_format(&sql, ") WHERE (%s) AND %s", update->where ?: "1", sound);
    free(sound);
    return (char *)sql.at;
}

static value_t stream_value(const stream_t *stream)
{
    if (!stream->size)
        return NO_VALUE;
    return stream->data ? BLOB(stream->data, stream->size) : NUMBER(stream->size);
}

static value_t field_value(const column_t *column, const void *row)
{
    const void *field = (const char *)row + column->offset;

    switch (column->type) {
    case FIELD_BOOL:
        return NUMBER(*(const bool *)field);
    case FIELD_32:
        return NUMBER(*(const uint32_t *)field);
    case FIELD_64:
        return NUMBER(*(const int64_t *)field);
    case FIELD_REAL:
        return REAL(*(const double *)field);
    case FIELD_TEXT:
        return TEXT(*(char *const *)field);
    case FIELD_KEY:
        return BLOB(field, column->size);
    case FIELD_BLOB:
        return BLOB(((const blob_t *)field)->data, ((const blob_t *)field)->len);
    case FIELD_STREAM:
        return stream_value(field);
    }
    return NO_VALUE;
}

/* In a bad row, the value may be of any kind. */
static void field_load(const column_t *column, void *row, const value_t *value)
{
    void *field = (char *)row + column->offset;
    const void *blob = value->kind == VALUE_BLOB ? value->bytes : NULL;

    switch (column->type) {
    case FIELD_BOOL:
        *(bool *)field = value->number != 0;
        break;
    case FIELD_32:
        *(uint32_t *)field = (uint32_t)value->number;
        break;
    case FIELD_64:
        *(int64_t *)field = value->number;
        break;
    case FIELD_REAL:
        *(double *)field = value->kind == VALUE_REAL ? value->real : 0;
        break;
    case FIELD_TEXT:
        *(char **)field = value->kind == VALUE_TEXT ? (char *)value->bytes : NULL;
        break;
    case FIELD_KEY:
        memset(field, 0, column->size);
        if (blob)
            memcpy(field, blob, MIN(column->size, (size_t)value->number));
        break;
    case FIELD_BLOB:
        *(blob_t *)field = (blob_t){blob ? (size_t)value->number : 0, (uint8_t *)blob};
        break;
    case FIELD_STREAM:
        *(stream_t *)field = (stream_t){(uint64_t)value->number, blob};
        break;
    }
}

/* Returns how many parameters are bound after it. */
static size_t row_bind(sqlite3_stmt *insert, size_t bound, const table_t *table, const void *row)
{
    for (const table_t *part = table; part; part = part->second_part) {
        value_t values[COLUMNS_LIMIT];
        size_t skipped = part != table; /* the key is bound already */

        for (size_t i = 0; i < part->count; i++)
            values[i] = field_value(&part->columns[i], row);
        values[part->count] = NUMBER(values_checksum(values, part->count));
        sql_bind(insert, bound, values + skipped, part->count + 1 - skipped);
        bound += part->count + 1 - skipped;
    }
    return bound;
}

void row_write(store_t *store, const table_t *table, const void *row)
{
    sqlite3_stmt *insert =
        sql_find(store, table, NULL) ?: sql_keep(store, table, NULL, insert_sql(table, 1));

    row_bind(insert, 0, table, row);
    sql_row(store, insert);
}

void rows_write(store_t *store, const table_t *table, const void *rows, size_t size, size_t count)
{
    static const char MANY[] = "many"; /* tells this statement from the table's others */

    if (count < ROWS_AT_ONCE) {
        for (size_t i = 0; i < count; i++)
            row_write(store, table, (const char *)rows + i * size);
        return;
    }

    sqlite3_stmt *insert = sql_find(store, table, MANY)
                               ?: sql_keep(store, table, MANY, insert_sql(table, ROWS_AT_ONCE));

    for (size_t i = 0, bound = 0; i < ROWS_AT_ONCE; i++)
        bound = row_bind(insert, bound, table, (const char *)rows + i * size);
    sql_row(store, insert);
}

sqlite3_stmt *rows_select(store_t *store, const table_t *table, const char *clauses,
                          const value_t *values, size_t count)
{
    sqlite3_stmt *rows = sql_find(store, table, clauses)
                             ?: sql_keep(store, table, clauses, select_sql(table, clauses));

    sql_bind(rows, 0, values, count);
    return rows;
}

bool row_load(const table_t *table, sqlite3_stmt *rows, void *row)
{
    value_t values[COLUMNS_LIMIT];
    bool sound = values_read(rows, values, table->count);

    for (size_t i = 0; i < table->count; i++)
        field_load(&table->columns[i], row, &values[i]);
    return sound;
}

bool row_next(store_t *store, const table_t *table, sqlite3_stmt *rows, void *row)
{
    while (sql_row(store, rows))
        if (row_load(table, rows, row))
            return true;
    return false;
}

void rows_update(store_t *store, const update_t *update, const value_t *values, size_t count)
{
    sqlite3_stmt *statement =
        sql_find(store, update, NULL) ?: sql_keep(store, update, NULL, update_sql(update));

    sql_bind(statement, 0, values, count);
    sql_row(store, statement);
}
