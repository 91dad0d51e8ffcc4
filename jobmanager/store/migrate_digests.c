/* Replaces the digests of version 0.1.0. The files gain their new names and trailers before the
 * rows that name them are committed, and lose their old names after that. */
#include "common/base/log.h"
#include "jobmanager/files/rehash.h"
#include "jobmanager/store/sql.h"

#include <errno.h>
#include <stdlib.h>

#define OF_JOB(job) VALUES(NUMBER(task_key(job, 0)), NUMBER(task_key(job, UINT32_MAX)))

static void *column_decode(sqlite3_stmt *row, int column, arena_t *arena,
                           const ProtobufCMessageDescriptor *type)
{
    const void *bytes = sqlite3_column_blob(row, column);

    return wire_decode_as(arena, type, bytes, (size_t)sqlite3_column_bytes(row, column));
}

static value_t message_value(store_t *store, const void *message)
{
    ProtobufCBinaryData blob = blob_encode(&store->scratch, message);

    return BLOB(blob.data, blob.len);
}

/* Returns whether any is a blob. */
static bool items_convert(rehash_t *files, const Pb__Items *items)
{
    size_t next = 0, offset = 0;

    if (!items || !wire_items_valid(items))
        return false;
    for (size_t i = 0; next < items->n_in_blob; offset += items->sizes[i++])
        if (items->in_blob[next] == i) {
            rehash_blob(files, items->data.data + offset);
            next++;
        }
    return next > 0;
}

static void job_items_convert(store_t *store, rehash_t *files, uint64_t job)
{
    sqlite3_stmt *row =
        sql_query(store, "SELECT id, items FROM items WHERE id BETWEEN ? AND ?", OF_JOB(job));

    for (arena_t arena = {0}; sql_row(store, row); arena_clear(&arena)) {
        const Pb__Items *items = column_decode(row, 1, &arena, &pb__items__descriptor);

        if (items_convert(files, items))
            sql_run(store, "UPDATE items SET items = ? WHERE id = ?",
                    VALUES(message_value(store, items), NUMBER(sqlite3_column_int64(row, 0))));
    }
}

/* The row starts with its streams. */
static void task_convert(store_t *store, rehash_t *files, sqlite3_stmt *row)
{
    int64_t id = sqlite3_column_int64(row, 4);

    for (int s = 0; s < PB__STREAM__NOTE; s++)
        if (sqlite3_column_type(row, s) == SQLITE_INTEGER)
            rehash_stream(files, (uint32_t)id, (uint32_t)sqlite3_column_int64(row, 5),
                          (Pb__Stream)s, (uint64_t)sqlite3_column_int64(row, s));
    if (sqlite3_column_type(row, PB__STREAM__FILES) != SQLITE_BLOB)
        return;

    size_t size = (size_t)sqlite3_column_bytes(row, PB__STREAM__FILES);
    uint8_t *stream = mem_copy(sqlite3_column_blob(row, PB__STREAM__FILES), size);

    rehash_inline_files(files, stream, size);
    sql_run(store, "UPDATE tasks SET files = ? WHERE id = ?",
            VALUES(BLOB(stream, size), NUMBER(id)));
    free(stream);
}

static void job_convert(store_t *store, rehash_t *files, sqlite3_stmt *submission)
{
    uint64_t job = (uint64_t)sqlite3_column_int64(submission, 0);
    job_folder_t folder = {.owner = (uint32_t)sqlite3_column_int64(submission, 1)};
    arena_t arena = {0};
    Pb__JobSpec *spec = column_decode(submission, 3, &arena, &pb__job_spec__descriptor);

    if (sqlite3_column_bytes(submission, 2) == JOB_KEY_SIZE)
        memcpy(&folder.key, sqlite3_column_blob(submission, 2), JOB_KEY_SIZE);
    rehash_begin_job(files, &folder);
    if (spec && spec->manifest.len == DIGEST_SIZE)
        rehash_manifest(files, spec->manifest.data);
    if (spec && (items_convert(files, spec->job_data) || spec->manifest.len))
        sql_run(store, "UPDATE submissions SET spec = ? WHERE id = ?",
                VALUES(message_value(store, spec), NUMBER(job)));
    if (spec && spec->function)
        job_items_convert(store, files, job);
    arena_clear(&arena);

    sqlite3_stmt *row = sql_query(
        store,
        "SELECT stdout, stderr, value, files, id, attempt FROM tasks WHERE id BETWEEN ? AND ?",
        OF_JOB(job));

    while (sql_row(store, row))
        task_convert(store, files, row);
}

void digests_migrate(store_t *store)
{
    rehash_t files = {0};

    if (!sql_number(store, "SELECT count(*) FROM cluster", NO_VALUES)) /* a new database */
        return;
    log_info("upgrading the stored files, which reads each of them");

    sqlite3_stmt *row = sql_query(store, "SELECT id, owner, key, spec FROM submissions", NO_VALUES);

    while (!files.error && sql_row(store, row))
        job_convert(store, &files, row);
    sqlite3_reset(row);
    if (!store->failed && !rehash_finish(&files))
        sql_fail(store, errno == ENOSPC || errno == EDQUOT ? DISK_FULL : DISK_FAILING,
                 strerror(errno));
    rehash_free(&files);
}
