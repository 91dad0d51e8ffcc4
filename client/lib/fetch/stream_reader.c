#include "client/lib/fetch/stream_reader.h"

#include "client/lib/connection/error.h"
#include "common/files/results_stream.h"
#include "common/transfer/stored_stream.h"

#include <endian.h>
#include <string.h>

/* Only an entry tells where the next one is. So reading ahead starts small after each large file
 * that is skipped, and doubles while all that comes is wanted or too small to be worth a request.
 */
#define AHEAD_LEAST KIB
#define WORTH_SKIPPING (16 * KIB)

/* A worker that could not keep all of the stream has sent only its start. */
bool stream_has_files(const jm_task_t *task)
{
    return task->streams[JM_FILES].size > 0 && task->reason != JM_HOST_FAULT &&
           task->reason != JM_OUTPUT_LIMIT;
}

bool stream_reader_open(stream_reader_t *self, jm_t *jm, jm_job_t job, const jm_task_t *task,
                        Pb__Stream stream, bool may_skip)
{
    jm_bytes_t whole = task->streams[JM_FILES];

    *self = (stream_reader_t){jm,
                              stream_ref(job, task->task, task->attempts, stream),
                              .size = whole.size,
                              .left = whole.size,
                              .ahead = AHEAD_LEAST,
                              .asked = may_skip && !whole.data ? 0 : whole.size};
    if (whole.data)
        self->at_hand = whole;
    return whole.data || (self->download = download_open(jm, &self->file, 0, whole.size));
}

void stream_reader_close(stream_reader_t *self)
{
    download_close(&self->download);
}

bool stream_refuse_malformed(const stream_reader_t *self)
{
    return error_set(FAULT_MANAGER, "the result files of task %u of job %ju are damaged",
                     self->file.task, (uintmax_t)self->file.job);
}

static uint64_t position(const stream_reader_t *self)
{
    return self->size - self->left;
}

static bool more_take(stream_reader_t *self, uint64_t wanted)
{
    if (position(self) >= self->asked) {
        self->asked = position(self) + MIN(wanted + self->ahead, self->left);
        self->ahead = MIN(2 * self->ahead, BULK_WINDOW);
        download_seek(self->download, position(self), self->asked);
    }
    return download_next(self->download, DEADLINE_PLAIN, &self->at_hand);
}

bool stream_next(stream_reader_t *self, uint64_t wanted, jm_bytes_t *bytes)
{
    if (self->at_hand.size == 0 && self->download && !more_take(self, wanted))
        return false;
    if (self->at_hand.size == 0)
        return stream_refuse_malformed(self);
    *bytes = (jm_bytes_t){self->at_hand.data, MIN(wanted, self->at_hand.size)};
    self->at_hand.data = (const char *)bytes->data + bytes->size;
    self->at_hand.size -= bytes->size;
    self->left -= bytes->size;
    return true;
}

bool stream_read(stream_reader_t *self, void *buffer, size_t size)
{
    for (jm_bytes_t bytes; size > 0; size -= bytes.size) {
        if (!stream_next(self, size, &bytes))
            return false;
        buffer = mempcpy(buffer, bytes.data, bytes.size);
    }
    return true;
}

const Pb__FileEntry *stream_read_entry(stream_reader_t *self, arena_t *arena)
{
    uint8_t encoded[RESULT_ENTRY_LIMIT];
    uint32_t length;

    if (!stream_read(self, &length, sizeof length))
        return NULL;
    length = le32toh(length);
    if (length > sizeof encoded ? !stream_refuse_malformed(self)
                                : !stream_read(self, encoded, length))
        return NULL;

    const Pb__FileEntry *entry = result_entry_decode(arena, encoded, length, self->left);

    if (!entry)
        stream_refuse_malformed(self);
    return entry;
}

bool stream_peek(const stream_reader_t *self, uint64_t skipped, void *buffer, size_t size)
{
    if (skipped + size <= self->at_hand.size)
        return memcpy(buffer, (const char *)self->at_hand.data + skipped, size);

    stream_reader_t other = {self->jm, self->file, .size = self->size,
                             .left = self->left - skipped};
    bool read = (other.download = download_open(self->jm, &other.file, 0, self->size)) &&
                stream_read(&other, buffer, size);

    stream_reader_close(&other);
    return read;
}

bool stream_skip(stream_reader_t *self, uint64_t size)
{
    if (size >= WORTH_SKIPPING)
        self->ahead = AHEAD_LEAST;
    for (jm_bytes_t bytes; size > 0 && position(self) < self->asked; size -= bytes.size)
        if (!stream_next(self, size, &bytes))
            return false;
    self->left -= size;
    return true;
}
