#include "client/web/task_details.h"

#include "common/base/limits.h"
#include "common/base/text.h"

#include <stdlib.h>
#include <string.h>

#define FILES_SHOWN 100
#define DOWNLOAD_BLOCK (256 * KIB)

typedef struct {
    source_t *source;
    jm_files_t *files;
} download_t;

static const char *shown(arena_t *arena, const char *text)
{
    return text_to_utf8(arena, text, strlen(text));
}

json_t *task_details_values(source_t *source, arena_t *arena, jm_job_t job, uint32_t task)
{
    jm_reader_t *reader;
    const jm_task_t *found;
    size_t count = 0, columns = 0;
    jm_status_t status =
        jm_reader_open(source_jm(source), job, task, task, JM_SNAPSHOT | JM_WITH_VALUES, &reader);

    if (status == JM_OK)
        status = jm_reader_next(reader, JM_FOREVER, &found, &count);

    const char *const *names = count ? jm_reader_columns(reader, &columns) : NULL;
    json_t *values = source_check(source, status) ? json_array() : NULL;

    for (size_t i = 0; i < columns; i++)
        json_array_append_new(
            values, json_pack("[s s]", shown(arena, names[i]), shown(arena, found->values[i])));
    jm_reader_close(reader);
    return values;
}

json_t *task_details_files(source_t *source, arena_t *arena, jm_job_t job, uint32_t task)
{
    json_t *list = json_array();
    const char *path = NULL;
    jm_files_t *files;
    uint64_t size;
    jm_status_t status = jm_files_open(source_jm(source), job, task, &files);

    while (!status && source_jm(source) && !(status = jm_files_next(files, &path, &size)) && path &&
           json_array_size(list) < FILES_SHOWN)
        json_array_append_new(
            list, json_pack("{ss sI}", "path", shown(arena, path), "size", (json_int_t)size));

    json_t *json = source_check(source, status)
                       ? json_pack("{sO sb}", "shown", list, "has_more", path != NULL)
                       : NULL;

    jm_files_close(files);
    json_decref(list);
    return json;
}

/* An error leaves the answer short of its length, so the browser keeps no damaged file. */
static ssize_t download_read(void *context, uint64_t position, char *buffer, size_t room)
{
    download_t *self = context;
    size_t size;

    (void)position;
    source_jm(self->source);
    return jm_files_read(self->files, buffer, room, &size) == JM_OK && size
               ? (ssize_t)size
               : (ssize_t)MHD_CONTENT_READER_END_WITH_ERROR;
}

static void download_free(void *context)
{
    jm_files_close(((download_t *)context)->files);
    free(context);
}

static bool file_find(download_t *self, http_request_t *request, uint64_t *size)
{
    source_t *source = self->source;
    const char *wanted = http_argument(request, "path"), *path = NULL;
    uint64_t job, task;

    source->is_cut_off = false;
    if (!units_parse_count(http_argument(request, "id"), 1, INT64_MAX, &job, &source->fault) ||
        !units_parse_count(http_argument(request, "task"), 1, UINT32_MAX, &task, &source->fault))
        return false;

    jm_status_t status = jm_files_open(source_jm(source), job, (uint32_t)task, &self->files);

    while (!status && !(status = jm_files_next(self->files, &path, size)) && path &&
           strcmp(shown(&request->arena, path), wanted) != 0)
        source_jm(source);
    return source_check(source, status) &&
           (path || fault_set(&source->fault, FAULT_INPUT, "that task has no such result file"));
}

struct MHD_Response *task_details_download(source_t *source, http_request_t *request)
{
    download_t *self = mem_copy(&(download_t){source, NULL}, sizeof *self);
    uint64_t size = 0;
    struct MHD_Response *response =
        file_find(self, request, &size)
            ? MHD_create_response_from_callback(size, DOWNLOAD_BLOCK, download_read, self,
                                                download_free)
            : NULL;

    if (response)
        MHD_add_response_header(response, "Content-Disposition", "attachment");
    else
        download_free(self);
    return response;
}
