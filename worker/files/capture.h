/* What one attempt writes, in flat memory. A short stream stays in memory to ride in the result.
 * A long one goes to the spool, as does the output of an attempt that lasts, for those who watch.
 */
#pragma once

#include "common/base/fault.h"
#include "common/base/limits.h"
#include "common/files/digest.h"
#include "common/task/outcomes.h"

#define CAPTURED_STREAMS PB__STREAM__NOTE

typedef struct {
    bytes_t start; /* all of it, up to INLINE_LIMIT */
    uint64_t size, spooled, announced;
    digester_t *digester; /* of what is spooled */
    int fd;               /* of its spool file, or -1 */
    int error;            /* why it could not be spooled */
} captured_t;

typedef struct {
    const char *spool;
    uint64_t exec_id;
    int64_t announce_at;
    captured_t streams[CAPTURED_STREAMS];
    digest_t digests[CAPTURED_STREAMS];
    bool value_is_lent;         /* a runner has been given its spool file */
    file_hashes_t value_hashes; /* once the runner has filled it */
    char note[NOTE_LIMIT];
} capture_t;

void capture_init(capture_t *self, const char *spool);
void capture_free(capture_t *self);

/* Forgets the last attempt's streams, whose spool files are by now the uploader's. */
void capture_begin(capture_t *self, uint64_t exec_id, int64_t started);

void capture_add(capture_t *self, Pb__Stream which, const void *data, size_t size);

/* A runner may write a value's file itself, in place of adding to that stream. The first gives a
 * descriptor for it, or -1. The second takes the runner's word for what is in it, since a lie
 * spoils only its own result; it is false if that word makes no sense. */
int capture_value_open(capture_t *self);
bool capture_value_accept(capture_t *self, const file_hashes_t *hashes);
bool capture_value_is_untouched(const capture_t *self);

/* One read of a pipe. Returns what read() did. */
ssize_t capture_read(capture_t *self, Pb__Stream stream, int fd);

/* All that is in the pipe now. */
void capture_drain(capture_t *self, Pb__Stream stream, int fd);

/* Whether bytes have been lost, so that the attempt may as well end. */
bool capture_has_failed(const capture_t *self);

typedef void capture_announcer_t(void *context, Pb__Stream stream, uint64_t size, digest_t digest);

/* Tells of the spool files that have grown, now and then. Returns when to call it again, if nothing
 * is added before that. */
int64_t capture_announce(capture_t *self, int64_t now, capture_announcer_t *announce,
                         void *context);

/* Fills in the streams, pointing into the capture, and changes the reason if bytes were lost.
 * For an attempt that did not succeed, the NOTE is `words`, or if that is NULL the end of stderr.
 */
void capture_finish(capture_t *self, outcome_t *outcome, const char *words);

/* Deletes what a capture that was never finished may have left. */
void capture_remove_files(const char *spool, uint64_t exec_id);
