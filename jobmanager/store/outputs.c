/* The stdout and stderr of attempts that did not succeed. An attempt that wrote nothing, or was
 * lost, has no row. A task's oldest output gives way to its newest. */
#include "jobmanager/store/tables.h"

#define TEXT_STREAMS (PB__STREAM__STDERR + 1)
#define SIZE_OF(stream)                                                                            \
    "iif(typeof(" stream ") = 'integer', " stream ", coalesce(length(" stream "), 0))"

/* The attempts whose output is still kept, newest first. */
#define KEPT_ATTEMPTS                                                                              \
    "SELECT attempt, " SIZE_OF("stdout") " + " SIZE_OF(                                            \
        "stderr") " FROM attempts"                                                                 \
                  " LEFT JOIN outputs USING (id, attempt) WHERE id = ?1 AND attempt > ?2 ORDER "   \
                  "BY attempt DESC"

/* The row that marks it is the task's first. */
uint32_t outputs_dropped_through(store_t *store, int64_t id)
{
    return (uint32_t)sql_number(
        store, "SELECT attempt * dropped FROM outputs WHERE id = ? ORDER BY attempt LIMIT 1",
        VALUES(NUMBER(id)));
}

static void files_free(store_t *store, int64_t id, range_t attempts, freed_files_t *files)
{
    sqlite3_stmt *row =
        rows_select(store, &SUBMISSIONS_TABLE, "WHERE id = ?", VALUES(NUMBER(id >> 32)));
    stored_submission_t job;
    bool found = row_next(store, &SUBMISSIONS_TABLE, row, &job);

    for (uint32_t attempt = attempts.first; found && attempt <= attempts.last; attempt++)
        for (Pb__Stream s = 0; s < TEXT_STREAMS; s++)
            VECTOR_PUSH(*files,
                        (freed_file_t){job.terms.owner, job.terms.key, (uint32_t)id, attempt, s});
    sqlite3_reset(row);
}

/* The newest is kept whatever its size, since it may be the task's result. */
static void oldest_drop(store_t *store, int64_t id, freed_files_t *files)
{
    uint32_t dropped = outputs_dropped_through(store, id), cut = 0, count = 0;
    sqlite3_stmt *row = sql_query(store, KEPT_ATTEMPTS, VALUES(NUMBER(id), NUMBER(dropped)));
    uint64_t bytes = 0;

    while (!cut && sql_row(store, row)) {
        bytes += (uint64_t)sqlite3_column_int64(row, 1);
        if (++count > KEPT_ATTEMPTS_LIMIT || (count > 1 && bytes > KEPT_OUTPUT_LIMIT))
            cut = (uint32_t)sqlite3_column_int64(row, 0);
    }
    sqlite3_reset(row);
    if (!cut)
        return;
    sql_run(store, "DELETE FROM outputs WHERE id = ? AND attempt <= ?",
            VALUES(NUMBER(id), NUMBER(cut)));
    row_write(store, &OUTPUTS_TABLE, &(stored_output_t){id, cut, .dropped = true});
    files_free(store, id, (range_t){MAX(dropped + 1, cut - MIN(cut, KEPT_ATTEMPTS_LIMIT)), cut},
               files);
}

void output_write(store_t *store, int64_t id, const outcome_t *outcome, freed_files_t *files)
{
    stored_output_t row = {
        id,
        outcome->attempt,
        false,
        {outcome->streams[PB__STREAM__STDOUT], outcome->streams[PB__STREAM__STDERR]}};
    bool wrote = row.streams[PB__STREAM__STDOUT].size || row.streams[PB__STREAM__STDERR].size;

    if (wrote)
        row_write(store, &OUTPUTS_TABLE, &row);
    if (files && (wrote ? outcome->attempt > 1 : outcome->attempt > KEPT_ATTEMPTS_LIMIT))
        oldest_drop(store, id, files);
}

bool output_read(store_t *store, int64_t id, uint32_t streams, outcome_t *outcome, arena_t *arena)
{
    sqlite3_stmt *row = rows_select(store, &OUTPUTS_TABLE, "WHERE id = ? AND attempt = ?",
                                    VALUES(NUMBER(id), NUMBER(outcome->attempt)));
    stored_output_t stored = {0};
    bool sound = !sql_row(store, row) || row_load(&OUTPUTS_TABLE, row, &stored);

    for (Pb__Stream s = 0; sound && s < TEXT_STREAMS; s++) {
        stream_t stream = stored.streams[s];

        if (streams >> s & 1)
            outcome->streams[s] = (stream_t){
                stream.size, stream.data ? arena_copy(arena, stream.data, stream.size) : NULL};
    }
    sqlite3_reset(row);
    return sound;
}
