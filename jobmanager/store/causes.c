/* A job's failures, grouped as they happen: by reason, code, and the shape of their last line. */
#include "jobmanager/store/sql.h"

#include <ctype.h>
#include <string.h>

#define LINE_LIMIT 300
#define PATTERNS_LIMIT 30 /* a job's further failures are grouped by reason and code alone */
#define CAUSES_LISTED 100

typedef struct {
    const char *start, *end;
} line_t;

static line_t last_line(const char *text, size_t size)
{
    line_t line = {text ? text : "", text ? text + size : NULL};

    if (!text)
        return (line_t){line.start, line.start};
    while (line.end > text && isspace((unsigned char)line.end[-1]))
        line.end--;

    const char *newline = memrchr(text, '\n', (size_t)(line.end - text));

    line.start = newline ? newline + 1 : text;
    line.end = line.start + MIN(line.end - line.start, LINE_LIMIT);
    return line;
}

/* Words with digits, slashes, quotes or an inner dot mostly name the task's own input. */
static bool word_varies(const char *word, const char *end)
{
    for (const char *c = word; c < end; c++)
        if (isdigit((unsigned char)*c) || strchr("/'\"`", *c) || (*c == '.' && c + 1 < end))
            return true;
    return false;
}

static void pattern_of(sqlite3_context *context, int count, sqlite3_value **values)
{
    const char *note = sqlite3_value_blob(values[0]);
    line_t line = last_line(note, (size_t)sqlite3_value_bytes(values[0]));
    char pattern[LINE_LIMIT + 1];
    char *next = pattern;

    (void)count;
    for (const char *word = line.start, *end; word < line.end; word = end + 1) {
        end = memchr(word, ' ', (size_t)(line.end - word));
        end = end ? end : line.end;
        if (!word_varies(word, end))
            next = mempcpy(next, word, (size_t)(end - word));
        *next++ = ' ';
    }
    sqlite3_result_blob(context, pattern, (int)(next - pattern), SQLITE_TRANSIENT);
}

void causes_register(store_t *store)
{
    sqlite3_create_function(store->db, "pattern_of", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL,
                            pattern_of, NULL, NULL);
}

static void cause_count(store_t *store, uint64_t job, sqlite3_stmt *failure)
{
    const void *pattern = sqlite3_column_blob(failure, 2);
    value_t key[] = {NUMBER(job), NUMBER(sqlite3_column_int64(failure, 0)),
                     NUMBER(sqlite3_column_int64(failure, 1)),
                     BLOB(pattern, sqlite3_column_bytes(failure, 2)),
                     NUMBER(sqlite3_column_int64(failure, 3))};

    static const char count[] = "UPDATE causes SET count = count + 1, task = min(task, ?5),"
                                " sum = checksum(?1, ?2, ?3, ?4, count + 1, min(task, ?5))"
                                " WHERE job = ?1 AND reason = ?2 AND code = ?3 AND pattern = ?4"
                                " AND sum = checksum(?1, ?2, ?3, ?4, count, task)";

    sql_run(store, count, key, COUNT_OF(key));
    if (sqlite3_changes(store->db) == 0 &&
        sql_number(store, "SELECT count(*) FROM causes WHERE job = ?", key, 1) >= PATTERNS_LIMIT) {
        key[3] = BLOB("", 0);
        sql_run(store, count, key, COUNT_OF(key));
    }
    if (sqlite3_changes(store->db) == 0)
        sql_run(
            store,
            "REPLACE INTO causes VALUES (?1, ?2, ?3, ?4, 1, ?5, checksum(?1, ?2, ?3, ?4, 1, ?5))",
            key, COUNT_OF(key));
}

void causes_add(store_t *store, uint64_t job, uint32_t first, uint32_t last)
{
    sqlite3_stmt *failure =
        sql_query(store,
                  "SELECT reason, code, pattern_of(note), id & 0xffffffff FROM tasks"
                  " WHERE id BETWEEN ? AND ? AND reason NOT IN (?, ?) AND " TASK_HAS_ENDED,
                  VALUES(NUMBER(task_key(job, first)), NUMBER(task_key(job, last)),
                         NUMBER(PB__REASON__SUCCEEDED), NUMBER(PB__REASON__CANCELLED)));

    while (sql_row(store, failure))
        cause_count(store, job, failure);
}

/* They only sum up what the tasks' own rows say, so a bad one is left out. */
void causes_read(store_t *store, uint64_t job, Pb__JobInfo *info, arena_t *arena)
{
    sqlite3_stmt *row =
        sql_query(store, "SELECT * FROM causes WHERE job = ? ORDER BY count DESC, task LIMIT ?",
                  VALUES(NUMBER(job), NUMBER(CAUSES_LISTED)));

    info->causes = arena_alloc(arena, CAUSES_LISTED * sizeof(Pb__Cause *));
    for (value_t values[COLUMNS_LIMIT]; sql_sound_row(store, row, values);) {
        Pb__Cause *cause = info->causes[info->n_causes++] = WIRE_NEW(arena, cause);
        outcome_t example = {0};

        cause->reason = (Pb__Reason)values[1].number;
        cause->code = (uint32_t)values[2].number;
        cause->count = (uint32_t)values[4].number;
        cause->example_task = (uint32_t)values[5].number;
        outcome_read(store, job, cause->example_task, &example);

        stream_t note = example.streams[PB__STREAM__NOTE];
        line_t line = last_line((const char *)note.data, note.size);

        cause->example = arena_format(arena, "%.*s", (int)(line.end - line.start), line.start);
    }
}
