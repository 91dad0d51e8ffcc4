#include "jobmanager/store/tables.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

static store_t *store_new(void)
{
    identity_t identity = {.database = 7};
    fault_t fault = {0};
    store_t *store = store_open(":memory:", "unix", &identity, &fault);

    ck_assert_msg(store, "%s", fault.text);
    return store;
}

START_TEST(the_descriptions_agree_with_the_migrations)
{
    store_t *store = store_new();
    size_t count = 0;

    for (const table_t *table; (table = TABLES[count]); count++) {
        sqlite3_stmt *row = sql_query(store,
                                      "SELECT group_concat(name, ', ') FROM pragma_table_info(?)"
                                      " WHERE name NOT IN ('sum', 'spec', 'spec_sum')",
                                      VALUES(TEXT(table->name)));
        char *described = table_columns(table);

        ck_assert(sql_row(store, row));
        ck_assert_str_eq((const char *)sqlite3_column_text(row, 0), described);
        ck_assert_uint_lt(table->count, COLUMNS_LIMIT);
        sqlite3_reset(row);
        free(described);
    }
    ck_assert_int_eq(
        sql_number(store, "SELECT count(*) FROM sqlite_master WHERE type = 'table'", NO_VALUES),
        count);
    store_close(&store);
}
END_TEST

START_TEST(an_update_keeps_a_sound_row_sound_and_a_bad_row_bad)
{
    static const update_t update = {&KINDS_TABLE, {"work"}, "owner = ?2"};
    store_t *store = store_new();
    kind_row_t row;

    row_write(store, &KINDS_TABLE, &(kind_row_t){1, 10, 0.5, 2});
    row_write(store, &KINDS_TABLE, &(kind_row_t){1, UINT64_MAX, 0.5, 3});
    sql_script(store, "UPDATE kinds SET load = 4.0 WHERE kind = 10");
    rows_update(store, &update, VALUES(REAL(1.5), NUMBER(1)));

    sqlite3_stmt *rows = rows_select(store, &KINDS_TABLE, "", NO_VALUES);

    ck_assert(row_next(store, &KINDS_TABLE, rows, &row));
    ck_assert(row.owner == 1 && row.kind == UINT64_MAX && row.work == 1.5 && row.load == 3);
    ck_assert(!row_next(store, &KINDS_TABLE, rows, &row));
    ck_assert(!store->failed);
    store_close(&store);
}
END_TEST

UNIT_MAIN("tables", the_descriptions_agree_with_the_migrations,
          an_update_keeps_a_sound_row_sound_and_a_bad_row_bad)
