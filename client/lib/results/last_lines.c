#include "client/lib/results/last_lines.h"

#include "client/lib/connection/bulk.h"
#include "client/lib/results/history.h"

#include <string.h>

static bool size_ask(jm_t *jm, Pb__FileRef *file, uint64_t *size)
{
    call_t call = {0};
    Pb__Get *get = CALL_BEGIN(&call, GET);

    get->file = file;
    get->offset = OUTPUT_LIMIT;

    const Pb__Chunk *chunk = CALL_RUN(jm, &call, CHUNK);
    bool answered = chunk;

    *size = chunk ? chunk->size : 0;
    call_clear(&call);
    return answered;
}

/* Looks through the bytes before `end` that `piece` has, which begin at `start`. */
static void piece_search(jm_bytes_t piece, uint64_t start, uint64_t end, uint64_t wanted,
                         last_lines_t *found)
{
    const char *text = piece.data, *line_end;

    for (size_t size = MIN(piece.size, end - start);
         size && found->count < wanted && (line_end = memrchr(text, '\n', size));) {
        size = (size_t)(line_end - text);
        *found = (last_lines_t){start + size + 1, found->count + 1};
    }
}

static bool stored_search(jm_t *jm, const Pb__FileRef *file, uint64_t end, uint64_t wanted,
                          last_lines_t *found)
{
    bool read = true;

    while (read && end > 0 && found->count < wanted) {
        uint64_t start = (end - 1) / BULK_CHUNK * BULK_CHUNK;
        download_t *download = download_open(jm, file, start, DOWNLOAD_SO_FAR);
        jm_bytes_t piece;

        read = download && download_next(download, DEADLINE_PLAIN, &piece);
        if (read)
            piece_search(piece, start, end, wanted, found);
        download_close(&download);
        end = start;
    }
    return read;
}

bool last_lines_find(jm_t *jm, jm_job_t job, const jm_task_t *attempt, jm_stream_t stream,
                     uint64_t wanted, last_lines_t *found)
{
    Pb__FileRef file = bulk_stream_ref(job, attempt, stream);
    jm_bytes_t whole = attempt->streams[stream];
    uint64_t size = whole.size;

    if (attempt_is_open_ended(attempt) && !size_ask(jm, &file, &size))
        return false;
    *found = (last_lines_t){size, 0};
    if (size == 0)
        return true;

    /* The last byte belongs to the last line, whether or not it ends that. */
    if (whole.data)
        piece_search(whole, 0, size - 1, wanted, found);
    else if (!stored_search(jm, &file, size - 1, wanted, found))
        return false;
    if (found->count < wanted)
        *found = (last_lines_t){0, found->count + 1};
    return true;
}
