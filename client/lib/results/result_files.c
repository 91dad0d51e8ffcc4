/* One task's result files, read one by one and written nowhere. */
#include "client/lib/connection/error.h"
#include "client/lib/fetch/stream_reader.h"
#include "common/files/results_stream.h"

#include <stdlib.h>

struct jm_files {
    jm_reader_t *reader; /* a short stream lies in it */
    stream_reader_t stream;
    arena_t arena;
    uint64_t left;       /* of the current file, with its digest */
    digester_t *checker; /* once some of it has been read */
};

jm_status_t jm_files_open(jm_t *jm, jm_job_t job, uint32_t task, jm_files_t **files)
{
    jm_files_t *self = mem_zeroed(sizeof *self);
    const jm_task_t *found = NULL;
    size_t count = 0;
    bool opened = jm_reader_open(jm, job, task, task, JM_SNAPSHOT | JM_WITH(JM_FILES),
                                 &self->reader) == JM_OK &&
                  jm_reader_next(self->reader, JM_FOREVER, &found, &count) == JM_OK;

    if (opened && count && stream_has_files(found))
        opened = stream_reader_open(&self->stream, jm, job, found, PB__STREAM__FILES, true);
    if (!opened)
        jm_files_close(self);
    *files = opened ? self : NULL;
    return error_status(opened);
}

jm_status_t jm_files_next(jm_files_t *files, const char **path, uint64_t *size)
{
    *path = NULL;
    digester_destroy(&files->checker);
    while (!*path) {
        if (!stream_skip(&files->stream, files->left))
            return error_status(false);
        files->left = 0;
        arena_clear(&files->arena);
        if (files->stream.left == 0)
            return JM_OK;

        const Pb__FileEntry *entry = stream_read_entry(&files->stream, &files->arena);

        if (!entry)
            return error_status(false);
        files->left = result_body_size(entry);
        *size = entry->size;
        if (entry->kind == PB__FILE_ENTRY__KIND__FILE)
            *path = entry->outside && *entry->relative ? entry->relative : entry->path;
    }
    return JM_OK;
}

static bool file_check(jm_files_t *self)
{
    digest_t digest;

    self->left = 0;
    return stream_read(&self->stream, &digest, sizeof digest) &&
           (digester_confirms(&self->checker, digest.bytes) ||
            stream_refuse_malformed(&self->stream));
}

jm_status_t jm_files_read(jm_files_t *files, void *buffer, size_t room, size_t *size)
{
    *size = files->left > DIGEST_SIZE ? (size_t)MIN(room, files->left - DIGEST_SIZE) : 0;
    if (*size == 0)
        return JM_OK;
    if (!stream_read(&files->stream, buffer, *size))
        return error_status(false);
    files->checker = files->checker ?: digester_new();
    digester_add(files->checker, buffer, *size);
    files->left -= *size;
    return error_status(files->left > DIGEST_SIZE || file_check(files));
}

void jm_files_close(jm_files_t *files)
{
    if (!files)
        return;
    digester_destroy(&files->checker);
    stream_reader_close(&files->stream);
    jm_reader_close(files->reader);
    arena_clear(&files->arena);
    free(files);
}
