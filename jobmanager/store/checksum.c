/* Every row has a checksum of its other columns. SQLite keeps none of its own, and
 * gives back changed bytes as readily as right ones. */
#include "jobmanager/store/sql.h"

#define XXH_INLINE_ALL
#include <endian.h>
#include <math.h>
#include <string.h>
#include <xxhash.h>

#define SUM_BITS 47 /* the most that SQLite stores in six bytes */

/* Part of the stored format: a word for each value, and then their kinds, a byte each. */
int64_t values_checksum(const value_t *values, size_t count)
{
    uint64_t words[COLUMNS_LIMIT + COLUMNS_LIMIT / sizeof(uint64_t)] = {0};
    uint8_t *kinds = (uint8_t *)(words + count);

    for (size_t i = 0; i < count; i++) {
        const value_t *value = &values[i];

        kinds[i] = (uint8_t)value->kind;
        if (value->kind == VALUE_NULL || value->kind == VALUE_NUMBER) {
            words[i] = htole64((uint64_t)value->number);
        } else if (value->kind != VALUE_REAL) {
            words[i] = htole64(XXH3_64bits(value->bytes, (size_t)value->number));
        } else if (isnan(value->real)) { /* which SQLite stores as NULL */
            kinds[i] = VALUE_NULL;
            words[i] = 0;
        } else {
            memcpy(&words[i], &value->real, sizeof *words);
            words[i] = htole64(words[i]);
        }
    }
    return (int64_t)(XXH3_64bits(words, count * (sizeof *words + 1)) >> (64 - SUM_BITS));
}

static value_t value_from(sqlite3_value *value)
{
    int type = sqlite3_value_type(value);

    if (type == SQLITE_INTEGER)
        return NUMBER(sqlite3_value_int64(value));
    if (type == SQLITE_FLOAT)
        return REAL(sqlite3_value_double(value));
    if (type == SQLITE_NULL)
        return NO_VALUE;

    const void *bytes = type == SQLITE_TEXT ? sqlite3_value_text(value) : sqlite3_value_blob(value);

    return (value_t){type == SQLITE_TEXT ? VALUE_TEXT : VALUE_BLOB, sqlite3_value_bytes(value),
                     .bytes = bytes};
}

bool values_read(sqlite3_stmt *row, value_t *values, size_t count)
{
    value_t sum = value_from(sqlite3_column_value(row, (int)count));

    for (size_t i = 0; i < count; i++)
        values[i] = value_from(sqlite3_column_value(row, (int)i));
    return sum.kind == VALUE_NUMBER && sum.number == values_checksum(values, count);
}

static void checksum_call(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    value_t values[COLUMNS_LIMIT];

    count = MIN(count, COLUMNS_LIMIT);
    for (int i = 0; i < count; i++)
        values[i] = value_from(arguments[i]);
    sqlite3_result_int64(context, values_checksum(values, (size_t)count));
}

void checksum_register(store_t *store)
{
    sqlite3_create_function(store->db, "checksum", -1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL,
                            checksum_call, NULL, NULL);
}
