/* A job's failures, grouped as they happen: by reason, code, and the shape of their last line. */
#include "jobmanager/store/tables.h"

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

/* Adds the failures counted so far with that cause to it. False if it has no sound row. */
static bool cause_merge(store_t *store, stored_cause_t *cause)
{
    sqlite3_stmt *rows = rows_select(
        store, &CAUSES_TABLE, "WHERE job = ? AND reason = ? AND code = ? AND pattern = ?",
        VALUES(NUMBER(cause->job), NUMBER(cause->reason), NUMBER(cause->code),
               BLOB(cause->pattern.data, cause->pattern.len)));
    stored_cause_t earlier;
    bool found = row_next(store, &CAUSES_TABLE, rows, &earlier);

    if (found) {
        cause->count += earlier.count;
        cause->task = MIN(cause->task, earlier.task);
    }
    sqlite3_reset(rows);
    return found;
}

static void cause_count(store_t *store, uint64_t job, sqlite3_stmt *failure)
{
    enum {
        REASON,
        CODE,
        PATTERN,
        TASK
    };
    uint8_t *pattern = (uint8_t *)sqlite3_column_blob(failure, PATTERN);
    stored_cause_t cause = {.job = job,
                            .reason = (Pb__Reason)sqlite3_column_int64(failure, REASON),
                            .code = (uint32_t)sqlite3_column_int64(failure, CODE),
                            .pattern = {(size_t)sqlite3_column_bytes(failure, PATTERN), pattern},
                            .count = 1,
                            .task = (uint32_t)sqlite3_column_int64(failure, TASK)};

    if (!cause_merge(store, &cause) &&
        sql_number(store, "SELECT count(*) FROM causes WHERE job = ?", VALUES(NUMBER(job))) >=
            PATTERNS_LIMIT) {
        cause.pattern.len = 0;
        cause_merge(store, &cause);
    }
    row_write(store, &CAUSES_TABLE, &cause);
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
        rows_select(store, &CAUSES_TABLE, "WHERE job = ? ORDER BY count DESC, task LIMIT ?",
                    VALUES(NUMBER(job), NUMBER(CAUSES_LISTED)));

    info->causes = arena_alloc(arena, CAUSES_LISTED * sizeof(Pb__Cause *));
    for (stored_cause_t stored; row_next(store, &CAUSES_TABLE, row, &stored);) {
        Pb__Cause *cause = info->causes[info->n_causes++] = WIRE_NEW(arena, cause);
        outcome_t example = {0};

        cause->reason = stored.reason;
        cause->code = stored.code;
        cause->count = stored.count;
        cause->example_task = stored.task;
        outcome_read(store, job, cause->example_task, &example);

        stream_t note = example.streams[PB__STREAM__NOTE];
        line_t line = last_line((const char *)note.data, note.size);

        cause->example = arena_format(arena, "%.*s", (int)(line.end - line.start), line.start);
    }
}
