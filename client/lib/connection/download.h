/* A stored file from the manager: a window of chunks at a time, on a channel of its own, going on
 * where it was after a break. */
#pragma once

#include "client/lib/connection/cluster.h"
#include "common/transfer/file_receiver.h"

typedef struct download download_t;

/* As `end`: as much as the file has when it is first asked. */
#define DOWNLOAD_SO_FAR FILE_SIZE_UNKNOWN

/* `end` is otherwise the size of a complete stream. No byte of a stream is given unchecked.
 * What `file` points into must outlive the download. */
download_t *download_open(jm_t *jm, const Pb__FileRef *file, uint64_t offset, uint64_t end);

/* A blob is checked at its end. */
download_t *download_open_blob(jm_t *jm, const Pb__FileRef *file);

/* The next bytes, good until the next call; none at the end. May be called again after a timeout.
 */
bool download_next(download_t *self, int64_t deadline, jm_bytes_t *bytes);

/* Of a complete stream, before the first bytes or after the last that were asked for: only those
 * from `offset` up to `until` come next. */
void download_seek(download_t *self, uint64_t offset, uint64_t until);
void download_close(download_t **self);
