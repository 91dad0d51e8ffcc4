/* A malformed page fails every write that comes near it, whichever job's that is. So the rows that
 * can still be read are copied into new pages. What was lost then shows as missing rows, and each
 * of those harms only its own job. */
#include "common/base/clock.h"
#include "common/base/log.h"
#include "jobmanager/store/tables.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Checking reads the whole database, and nothing is committed meanwhile. So the next check is this
 * many times as far off as the last one took. */
#define CHECK_PAUSE 20

typedef struct {
    const table_t *table;
    store_t *from, *to;
    sqlite3_stmt *upward, *downward, *insert;
} copy_t;

bool pages_are_whole(store_t *store, const char *table)
{
    char *query = mem_format("PRAGMA quick_check(%s)", table ?: "1");
    sqlite3_stmt *check = NULL;
    int status = sqlite3_prepare_v2(store->db, query, -1, &check, NULL) ?: sqlite3_step(check);
    bool whole = status == SQLITE_ROW
                     ? strcmp((const char *)sqlite3_column_text(check, 0), "ok") == 0
                     : !status_is_damage(status);

    sqlite3_finalize(check);
    free(query);
    return whole;
}

/* Copies rows until their end, which makes it true, or until a malformed page. `highest` follows
 * the first column. A row that fails its checksum is copied too, to be judged when it is used. */
static bool rows_copy(copy_t *copy, sqlite3_stmt *rows, int64_t *highest)
{
    int checked = (int)copy->table->count + 1;
    int status = SQLITE_DONE;

    while (!copy->to->failed && (status = sqlite3_step(rows)) == SQLITE_ROW) {
        value_t values[COLUMNS_LIMIT];

        if (values_read(rows, values, copy->table->count) && values[0].kind == VALUE_NUMBER)
            *highest = MAX(*highest, values[0].number);
        for (int i = checked; i < sqlite3_column_count(rows); i++)
            sqlite3_bind_value(copy->insert, i - checked + 1, sqlite3_column_value(rows, i));
        sql_row(copy->to, copy->insert);
    }
    sqlite3_reset(rows);
    if (status != SQLITE_DONE && !status_is_damage(status))
        sql_fail(copy->to, DISK_FAILING, sqlite3_errstr(status));
    return status == SQLITE_DONE;
}

/* Past a malformed page it looks ever further ahead, and then goes back for what it leapt over. */
static bool ranges_copy(copy_t *copy)
{
    int64_t reached = 0;
    bool whole = rows_copy(copy, copy->upward, &reached), ended = whole;

    for (int64_t leap = 1; !ended && !copy->to->failed;) {
        int64_t before = reached, from;

        ended = __builtin_add_overflow(before, leap, &from) || leap > INT64_MAX / 2;
        from = ended ? INT64_MAX : from;
        sqlite3_bind_int64(copy->upward, 1, from);
        ended |= rows_copy(copy, copy->upward, &reached);
        leap = ended || reached > before ? 1 : 2 * leap;
        sqlite3_bind_int64(copy->downward, 1, before);
        sqlite3_bind_int64(copy->downward, 2, from);
        if (leap == 1)
            rows_copy(copy, copy->downward, &before);
    }
    return whole;
}

static sqlite3_stmt *statement_take(copy_t *copy, store_t *store, char *query)
{
    sqlite3_stmt *statement = NULL;

    if (sqlite3_prepare_v2(store->db, query, -1, &statement, NULL) != SQLITE_OK)
        sql_fail(copy->to, DISK_DAMAGED, sqlite3_errmsg(store->db));
    free(query);
    return statement;
}

/* Each row is selected twice over: first as its checksum covers it, and then as it is stored. */
static void table_copy(store_t *from, store_t *to, const table_t *table)
{
    const char *name = table->name, *key = table->key ?: table->columns[0].name;
    char *columns = table_columns(table);
    copy_t copy = {table, from, to, NULL, NULL, NULL};
    bytes_t marks = {0};

    copy.upward = statement_take(
        &copy, from,
        mem_format("SELECT %s, sum, * FROM %s WHERE %s >= ? ORDER BY 1", columns, name, key));
    copy.downward = statement_take(
        &copy, from,
        mem_format("SELECT %s, sum, * FROM %s WHERE %s BETWEEN ? AND ? ORDER BY 1 DESC", columns,
                   name, key));
    bytes_format(&marks, "?");
    for (int i = (int)table->count + 2; i < sqlite3_column_count(copy.upward); i++)
        bytes_format(&marks, ", ?");
    copy.insert = statement_take(
        &copy, to, mem_format("INSERT OR IGNORE INTO %s VALUES (%s)", name, (char *)marks.at));
    sqlite3_bind_int64(copy.upward, 1, INT64_MIN);
    if (!to->failed && !ranges_copy(&copy) && table->use == TABLE_SHARED)
        sql_fail(to, DISK_DAMAGED, "the users or keys cannot be read");
    sqlite3_finalize(copy.upward);
    sqlite3_finalize(copy.downward);
    sqlite3_finalize(copy.insert);
    free(marks.at);
    free(columns);
}

/* Page by page, and as one transaction: it reads nothing of what it overwrites. */
static int pages_copy(sqlite3 *from, sqlite3 *to)
{
    sqlite3_backup *backup = sqlite3_backup_init(to, "main", from, "main");
    int status = backup ? sqlite3_backup_step(backup, -1) : sqlite3_errcode(to);

    sqlite3_backup_finish(backup);
    return status;
}

static store_t *side_open(const store_t *store, const char *suffix, fault_t *fault)
{
    char *path = mem_format("%s%s", sqlite3_db_filename(store->db, "main"), suffix);

    unlink(path);

    store_t *side = store_connect(path, NULL, fault);

    if (side)
        sql_script(side, "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = OFF");
    free(path);
    return side;
}

static void side_close(store_t **side, bool keep)
{
    if (*side && !keep)
        unlink(sqlite3_db_filename((*side)->db, "main"));
    store_close(side);
}

static bool rebuild(store_t *store, fault_t *fault)
{
    store_t *fresh = side_open(store, ".new", fault);

    if (!fresh)
        return false;
    sql_script(fresh, "BEGIN");
    schema_create(fresh, 0);
    for (size_t i = 0; TABLES[i]; i++)
        table_copy(store, fresh, TABLES[i]);
    tables_sum_store(fresh);
    sql_script(fresh, "COMMIT");
    if (!fresh->failed) {
        store_t *old = side_open(store, ".damaged", fault);

        side_close(&old, old && pages_copy(store->db, old->db) == SQLITE_DONE);

        int status = pages_copy(fresh->db, store->db);

        if (status != SQLITE_DONE)
            sql_fail(fresh, DISK_FAILING, sqlite3_errstr(status));
    }

    bool rebuilt = !fresh->failed || fault_set(fault, FAULT_FAILED, "%s", fresh->error);

    side_close(&fresh, false);
    return rebuilt;
}

bool pages_repair(store_t *store)
{
    const char *path = sqlite3_db_filename(store->db, "main");
    int64_t began = clock_steady();
    fault_t fault;

    if (began < store->check_at)
        return false;

    bool whole = pages_are_whole(store, NULL);
    bool rebuilt = !whole && rebuild(store, &fault);

    store->check_at = rebuilt ? 0 : began + CHECK_PAUSE * (clock_steady() - began);
    store->rebuilds += rebuilt;
    if (rebuilt)
        log_fault("the database '%s' had damaged pages, and was rebuilt without them. Jobs that "
                  "lost rows will say so; to have those back, " RESTORE_ADVICE,
                  path);
    else if (!whole && !store->unrepairable)
        log_fault("the database '%s' has damaged pages, and cannot be rebuilt: %s", path,
                  fault.text);
    store->unrepairable = !whole && !rebuilt;
    return rebuilt;
}
