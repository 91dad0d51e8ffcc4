#include "client/lib/connection/bulk.h"

#include "client/lib/connection/call_window.h"
#include "client/lib/connection/local_read.h"
#include "client/lib/connection/task_credential.h"
#include "common/transfer/stored_stream.h"

#include <stdlib.h>
#include <string.h>

/* Beside a larger blob's time on the link, its syncs are little. */
#define COPIED_LIMIT (2 * BULK_WINDOW)

bool bulk_ask(jm_t *jm, const Pb__FileRef *file, uint64_t size, const digest_t *original,
              const digest_t *patch, Pb__Stored *stored)
{
    call_t call = {0};
    Pb__Put *put = CALL_BEGIN(&call, PUT);

    put->file = (Pb__FileRef *)file;
    put->size = size;
    put->original = (ProtobufCBinaryData){original ? DIGEST_SIZE : 0, (uint8_t *)original};
    put->patch = (ProtobufCBinaryData){patch ? DIGEST_SIZE : 0, (uint8_t *)patch};

    const Pb__Stored *reply = upload_size_check(size) ? CALL_RUN(jm, &call, STORED) : NULL;

    *stored = (Pb__Stored)PB__STORED__INIT;
    if (reply) {
        stored->size = reply->size;
        stored->complete = reply->complete;
        stored->has_original = reply->has_original;
    }
    call_clear(&call);
    return reply;
}

bool bulk_ask_all(jm_t *jm, bulk_question_t *questions, size_t count)
{
    call_window_t window = {0};
    bool going = count == 0 || call_window_open(&window, jm);

    while (going && window.taken < count) {
        while (window.sent < count && !call_window_is_full(&window)) {
            Pb__Put *put = CALL_BEGIN(call_window_next(&window), PUT);

            put->file = &questions[window.sent].file;
            put->size = questions[window.sent].size;
            call_window_send(&window);
        }

        bulk_question_t *question = &questions[window.taken];
        const Pb__Stored *stored = call_window_take(&window, PB__MESSAGE__BODY_STORED);

        going = stored;
        question->is_there = stored && stored->complete;
    }
    call_window_close(&window);
    return going;
}

bool bulk_put(jm_t *jm, const Pb__FileRef *file, uint64_t size, bulk_source_t *source,
              void *context, bulk_shown_t shown)
{
    uploads_t *uploads = uploads_new(jm, shown.meter);
    upload_t upload = {*file, size, shown.name, .source = source, .context = context};
    bool stored = uploads_add(uploads, &upload) && uploads_finish(uploads);

    uploads_destroy(&uploads);
    return stored;
}

typedef struct {
    const jm_bytes_t *parts;
    size_t index;
    uint64_t start; /* of that part */
} parts_cursor_t;

static bool parts_read(void *context, uint64_t offset, void *buffer, size_t size)
{
    parts_cursor_t *cursor = context;

    if (offset < cursor->start)
        *cursor = (parts_cursor_t){.parts = cursor->parts};
    while (size > 0) {
        const jm_bytes_t *part = &cursor->parts[cursor->index];
        uint64_t within = offset - cursor->start;

        if (within >= part->size) {
            cursor->start += part->size;
            cursor->index++;
            continue;
        }

        size_t taken = MIN(size, part->size - within);

        buffer = mempcpy(buffer, (const char *)part->data + within, taken);
        offset += taken;
        size -= taken;
    }
    return true;
}

digest_t bulk_digest(const jm_bytes_t *parts, size_t count)
{
    digester_t *digester = digester_new();

    for (size_t i = 0; i < count; i++)
        digester_add(digester, parts[i].data, parts[i].size);
    return digester_finish(&digester);
}

uint64_t bulk_size(const jm_bytes_t *parts, size_t count)
{
    uint64_t size = 0;

    for (size_t i = 0; i < count; i++)
        size += parts[i].size;
    return size;
}

bool bulk_put_parts(jm_t *jm, const Pb__FileRef *file, const jm_bytes_t *parts, size_t count)
{
    uint64_t size = bulk_size(parts, count);
    meter_t meter = meter_begin(jm, size);
    bool stored = bulk_put(jm, file, size, parts_read, &(parts_cursor_t){.parts = parts},
                           (bulk_shown_t){&meter, "a value"});

    meter_end(&meter);
    return stored;
}

static bool copy_read(void *copy, uint64_t offset, void *buffer, size_t size)
{
    memcpy(buffer, (char *)copy + offset, size);
    return true;
}

static bool copy_free(void *copy, bool stored)
{
    (void)stored;
    free(copy);
    return true;
}

bool bulk_add_parts(jm_t *jm, uploads_t *uploads, const Pb__FileRef *file, const jm_bytes_t *parts,
                    size_t count)
{
    upload_t upload = {*file, bulk_size(parts, count), .in_memory = true, .source = copy_read,
                       .on_end = copy_free};

    if (upload.size > COPIED_LIMIT)
        return bulk_put_parts(jm, file, parts, count);
    upload.context = mem_resize(NULL, upload.size + 1);
    parts_read(&(parts_cursor_t){.parts = parts}, 0, upload.context, upload.size);
    return uploads_add(uploads, &upload);
}

Pb__FileRef bulk_job_blob_ref(jm_job_t job, const digest_t *digest)
{
    Pb__FileRef file = bulk_blob_ref(NULL, digest);

    file.job = job;
    return file;
}

Pb__FileRef bulk_blob_ref(const uint8_t *job_key, const digest_t *digest)
{
    Pb__FileRef file = PB__FILE_REF__INIT;

    file.job_key = (ProtobufCBinaryData){job_key ? JOB_KEY_SIZE : 0, (uint8_t *)job_key};
    file.digest = (ProtobufCBinaryData){DIGEST_SIZE, (uint8_t *)digest->bytes};
    return file;
}

Pb__FileRef bulk_stream_ref(jm_job_t job, const jm_task_t *task, jm_stream_t stream)
{
    return stream_ref(job, task->task, task->attempts, (Pb__Stream)stream);
}

/* Closes the download, which may be NULL. */
static bool download_drain(download_t *download, bulk_sink_t *sink, void *context)
{
    bool going = download;
    jm_bytes_t bytes;

    while (going && (going = download_next(download, DEADLINE_PLAIN, &bytes)) && bytes.size)
        going = sink(context, bytes);
    download_close(&download);
    return going;
}

bool bulk_get(jm_t *jm, const Pb__FileRef *file, uint64_t size, bulk_sink_t *sink, void *context)
{
    return download_drain(download_open(jm, file, 0, size), sink, context);
}

bool bulk_get_blob(jm_t *jm, jm_job_t job, const uint8_t *digest, bulk_sink_t *sink, void *context)
{
    Pb__FileRef file = bulk_job_blob_ref(job, (const digest_t *)digest);

    return download_drain(download_open_blob(jm, &file), sink, context);
}

static bool buffer_fill(void *context, jm_bytes_t bytes)
{
    void **next = context;

    *next = mempcpy(*next, bytes.data, bytes.size);
    return true;
}

jm_status_t jm_read_stream(jm_t *jm, jm_job_t job, const jm_task_t *task, jm_stream_t stream,
                           void *buffer)
{
    jm_bytes_t bytes = task->streams[stream];
    Pb__FileRef file = bulk_stream_ref(job, task, stream);

    if (bytes.size == 0 || (!bytes.data && jm->task && task_stream_read(job, task, stream, buffer)))
        return JM_OK;
    if (bytes.data)
        return error_status(buffer_fill(&buffer, bytes));

    local_read_t read = local_read(jm, &file, bytes.size, buffer);

    return error_status(read == LOCAL_READ_DECLINED
                            ? bulk_get(jm, &file, bytes.size, buffer_fill, &buffer)
                            : read == LOCAL_READ_DONE);
}
