#include "worker/files/capture.h"

#include "common/base/fs.h"
#include "common/transfer/cut_stream.h"
#include "worker/files/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define LIVE_AFTER (200 * MILLISECOND)
#define ANNOUNCE_INTERVAL (50 * MILLISECOND)

void capture_init(capture_t *self, const char *spool)
{
    *self = (capture_t){.spool = spool};
    for (size_t s = 0; s < CAPTURED_STREAMS; s++)
        self->streams[s].fd = -1;
}

static void file_close(captured_t *stream)
{
    if (stream->fd >= 0)
        close(stream->fd); /* a page that was lost shows in the digest */
    stream->fd = -1;
}

static void file_remove(const char *spool, uint64_t exec_id, Pb__Stream stream)
{
    char *path = spool_path(spool, exec_id, stream);

    unlink(path);
    free(path);
}

void capture_remove_files(const char *spool, uint64_t exec_id)
{
    for (Pb__Stream s = 0; s < CAPTURED_STREAMS; s++)
        file_remove(spool, exec_id, s);
}

static bool has_file(const capture_t *self, Pb__Stream which)
{
    return self->streams[which].fd >= 0 || (which == PB__STREAM__VALUE && self->value_is_lent);
}

static bool is_written_by_runner(const capture_t *self, Pb__Stream which)
{
    return which == PB__STREAM__VALUE && self->value_hashes.leaves;
}

void capture_begin(capture_t *self, uint64_t exec_id, int64_t started)
{
    for (Pb__Stream s = 0; s < CAPTURED_STREAMS; s++) {
        captured_t *stream = &self->streams[s];
        if (has_file(self, s))
            file_remove(self->spool, self->exec_id, s);
        file_close(stream);
        digester_destroy(&stream->digester);
        *stream = (captured_t){.start = {stream->start.at, 0, stream->start.capacity}, .fd = -1};
    }
    free((void *)self->value_hashes.leaves);
    self->value_hashes = (file_hashes_t){0};
    self->value_is_lent = false;
    self->exec_id = exec_id;
    self->announce_at = started + LIVE_AFTER;
}

void capture_free(capture_t *self)
{
    capture_begin(self, 0, 0);
    for (size_t s = 0; s < CAPTURED_STREAMS; s++)
        free(self->streams[s].start.at);
}

static int file_create(const capture_t *self, Pb__Stream which, int access)
{
    char *path = spool_path(self->spool, self->exec_id, which);
    int fd = open(path, access | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

    free(path);
    return fd;
}

bool capture_value_is_untouched(const capture_t *self)
{
    return !self->value_is_lent && self->streams[PB__STREAM__VALUE].size == 0;
}

int capture_value_open(capture_t *self)
{
    self->value_is_lent = true;
    return file_create(self, PB__STREAM__VALUE, O_WRONLY);
}

bool capture_value_accept(capture_t *self, const file_hashes_t *hashes)
{
    captured_t *stream = &self->streams[PB__STREAM__VALUE];

    if (!self->value_is_lent || stream->size > 0 || hashes->size <= INLINE_LIMIT)
        return false;
    stream->size = stream->spooled = stream->announced = hashes->size;
    self->value_hashes = *hashes;
    self->value_hashes.leaves = mem_copy(hashes->leaves, file_hashes_leaves_size(hashes));
    return true;
}

static void spool_write(capture_t *self, Pb__Stream which, const void *data, size_t size)
{
    captured_t *stream = &self->streams[which];

    if (stream->error || size == 0)
        return;
    if (stream->fd < 0) {
        stream->digester = digester_new();
        stream->fd = file_create(self, which, O_RDWR);
    }
    if (stream->fd < 0 || !fs_write_all(stream->fd, data, size)) {
        stream->error = errno;
        return;
    }
    digester_add(stream->digester, data, size);
    stream->spooled += size;
}

static void spool_start(capture_t *self, Pb__Stream which)
{
    const captured_t *stream = &self->streams[which];

    if (stream->spooled < stream->start.count)
        spool_write(self, which, stream->start.at + stream->spooled,
                    stream->start.count - stream->spooled);
}

void capture_add(capture_t *self, Pb__Stream which, const void *data, size_t size)
{
    captured_t *stream = &self->streams[which];
    size_t kept = MIN(size, INLINE_LIMIT - stream->start.count);

    if (is_written_by_runner(self, which))
        return;
    bytes_append(&stream->start, data, kept);
    stream->size += size;
    if (kept == size || stream->spooled == OUTPUT_LIMIT)
        return;
    spool_start(self, which);
    spool_write(self, which, (const char *)data + kept,
                MIN(size - kept, OUTPUT_LIMIT - stream->spooled));
}

ssize_t capture_read(capture_t *self, Pb__Stream stream, int fd)
{
    static char buffer[BULK_CHUNK];
    bool was_short = self->streams[stream].size <= INLINE_LIMIT;
    ssize_t got = read(fd, buffer, sizeof buffer);

    if (got > 0)
        capture_add(self, stream, buffer, (size_t)got);
    if (was_short && self->streams[stream].size > INLINE_LIMIT)
        fcntl(fd, F_SETPIPE_SZ, (int)sizeof buffer);
    return got;
}

/* Counted first, since a writer outside the task could keep the pipe full for ever. */
void capture_drain(capture_t *self, Pb__Stream stream, int fd)
{
    int waiting = 0;

    ioctl(fd, FIONREAD, &waiting);
    for (ssize_t got = 1; waiting > 0 && got > 0; waiting -= (int)got)
        got = capture_read(self, stream, fd);
}

/* CAPTURED_STREAMS if there is none. */
static size_t first_incomplete(const capture_t *self)
{
    size_t s = 0;

    while (s < CAPTURED_STREAMS && (self->streams[s].size <= INLINE_LIMIT ||
                                    self->streams[s].spooled == self->streams[s].size))
        s++;
    return s;
}

bool capture_has_failed(const capture_t *self)
{
    return first_incomplete(self) < CAPTURED_STREAMS;
}

int64_t capture_announce(capture_t *self, int64_t now, capture_announcer_t *announce, void *context)
{
    bool due = now >= self->announce_at, waits = false;

    for (Pb__Stream s = 0; s < CAPTURED_STREAMS; s++) {
        captured_t *stream = &self->streams[s];
        if (stream->error || stream->announced == stream->size)
            continue;
        if (!due && stream->size - stream->announced < BULK_WINDOW / 4) {
            waits = true;
            continue;
        }
        spool_start(self, s);
        stream->announced = stream->size;
        if (!stream->error)
            announce(context, s, stream->spooled, digester_peek(stream->digester));
        if (due)
            self->announce_at = now + ANNOUNCE_INTERVAL;
    }
    return waits ? self->announce_at : INT64_MAX;
}

static stream_t note_from_words(capture_t *self, const char *words)
{
    size_t size = strnlen(words, sizeof self->note);

    return (stream_t){size, memmove(self->note, words, size)};
}

static stream_t note_from_stderr(capture_t *self)
{
    const captured_t *errors = &self->streams[PB__STREAM__STDERR];
    size_t size = MIN(errors->size, sizeof self->note);

    if (errors->size <= INLINE_LIMIT)
        return (stream_t){size, size ? errors->start.at + errors->size - size : NULL};
    ssize_t got = pread(errors->fd, self->note, size, (off_t)(errors->spooled - size));
    return (stream_t){(uint64_t)MAX(got, 0), (uint8_t *)self->note};
}

static const char *loss_explain(capture_t *self, const captured_t *stream, outcome_t *outcome)
{
    outcome->reason = stream->error ? PB__REASON__HOST_FAULT : PB__REASON__OUTPUT_LIMIT;
    outcome->code = 0;
    if (stream->error)
        snprintf(self->note, sizeof self->note,
                 "the worker cannot keep the task's output in '%s': %s", self->spool,
                 strerror(stream->error));
    else
        snprintf(self->note, sizeof self->note,
                 "the task wrote over %lu GiB to one stream: write such output to files",
                 OUTPUT_LIMIT / GIB);
    return self->note;
}

/* Whole pieces are read, since only those can be checked. False if the spool has lost any. */
static bool end_read(const captured_t *stream, bytes_t *pieces)
{
    if (stream->spooled < stream->size)
        return false;
    for (uint64_t at = (stream->size - CUT_END) / DIGEST_PIECE * DIGEST_PIECE; at < stream->size;
         at += DIGEST_PIECE) {
        size_t size = MIN(stream->size - at, DIGEST_PIECE);

        VECTOR_RESERVE(*pieces, size);
        if (!fs_read_at(stream->fd, pieces->at + pieces->count, size, at) ||
            !digester_has_piece(stream->digester, at / DIGEST_PIECE, pieces->at + pieces->count,
                                size))
            return false;
        pieces->count += size;
    }
    return true;
}

static void text_cut(captured_t *stream)
{
    bytes_t pieces = {0};
    size_t end = end_read(stream, &pieces) ? CUT_END : 0;

    stream->start.count = CUT_START;
    cut_line_add(&stream->start, stream->size - CUT_START - end);
    if (end)
        bytes_append(&stream->start, pieces.at + pieces.count - end, end);
    free(pieces.at);
}

/* A task that is stopped may be a runaway, whose output would fill the disks. */
static const char *long_streams_cut(capture_t *self, const char *words)
{
    for (Pb__Stream s = 0; s < CAPTURED_STREAMS; s++) {
        captured_t *stream = &self->streams[s];

        if (stream->size <= CANCELLED_OUTPUT_LIMIT)
            continue;
        if (s <= PB__STREAM__STDERR)
            text_cut(stream);
        else
            stream->start.count = 0;
        stream->size = stream->start.count;
        words = "it was stopped with much output, of which only the start and the end are kept";
    }
    return words;
}

void capture_finish(capture_t *self, outcome_t *outcome, const char *words)
{
    if (outcome->reason == PB__REASON__CANCELLED)
        words = long_streams_cut(self, words);

    size_t incomplete = first_incomplete(self);

    if (incomplete < CAPTURED_STREAMS)
        words = loss_explain(self, &self->streams[incomplete], outcome);
    if (outcome->reason != PB__REASON__SUCCEEDED)
        outcome->streams[PB__STREAM__NOTE] =
            words ? note_from_words(self, words) : note_from_stderr(self);

    for (Pb__Stream s = 0; s < CAPTURED_STREAMS; s++) {
        captured_t *stream = &self->streams[s];
        bool stored = stream->size > INLINE_LIMIT && !stream->error;

        outcome->streams[s] = stored ? (stream_t){.size = stream->spooled}
                                     : (stream_t){stream->start.count, stream->start.at};
        if (stored && is_written_by_runner(self, s)) {
            self->digests[s] = file_hashes_digest(&self->value_hashes);
            outcome->value_hashes = &self->value_hashes;
        } else if (stored) {
            self->digests[s] = digester_peek(stream->digester);
        } else if (has_file(self, s)) {
            file_remove(self->spool, self->exec_id, s);
        }
        file_close(stream);
    }
    self->value_is_lent = false;
    outcome->digests = self->digests;
}
