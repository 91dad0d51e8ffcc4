#include "client/lib/results/snapshot.h"

#include "client/lib/connection/bulk.h"
#include "common/base/fs.h"
#include "common/files/file_copy.h"
#include "common/task/inherited.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const items_t *job;
    const char *folder;
    int top;
    int blob_fd; /* a file with no name that holds `blob` */
    const cache_entry_t *blob;
    inherited_t inherited;
    VECTOR(int) results_fds; /* the same for the results of each earlier job */
    cache_entry_t *results;
} unpacker_t;

typedef struct {
    const unpacker_t *unpacker;
    int fd;
} appender_t;

static bool refuse_unwritten(const unpacker_t *self)
{
    return error_set(FAULT_FAILED, "cannot put the attached files in '%s': %m", self->folder);
}

static int nameless_file(const unpacker_t *self)
{
    char *path = mem_format("%s/download-XXXXXX", self->folder);
    int fd = mkostemp(path, O_APPEND | O_CLOEXEC);

    if (fd < 0)
        refuse_unwritten(self);
    else
        unlink(path);
    free(path);
    return fd;
}

static bool file_append(void *context, jm_bytes_t bytes)
{
    const appender_t *self = context;

    return fs_write_all(self->fd, bytes.data, bytes.size) || refuse_unwritten(self->unpacker);
}

static bool task_results_get(appender_t *to, jm_job_t job, const jm_task_t *task)
{
    jm_bytes_t stream = task->streams[JM_FILES];
    cache_entry_header_t header = {task->task, .size = stream.size};
    Pb__FileRef file = bulk_stream_ref(job, task, JM_FILES);

    if (stream.size == 0 || task->state != JM_TASK_SUCCEEDED)
        return true;
    return file_append(to, (jm_bytes_t){&header, sizeof header}) &&
           (stream.data ? file_append(to, stream)
                        : bulk_get(to->unpacker->job->jm, &file, stream.size, file_append, to));
}

static bool results_get(unpacker_t *self, jm_job_t job, uint32_t task)
{
    appender_t to = {self, nameless_file(self)};
    cache_entry_t *cache_entry = &self->results[self->results_fds.count];
    jm_reader_t *reader = NULL;
    const jm_task_t *tasks;

    if (to.fd < 0)
        return false;
    *cache_entry = (cache_entry_t){.job = job, .task = task};
    VECTOR_PUSH(self->results_fds, to.fd);

    bool going = jm_reader_open(self->job->jm, job, task ?: 1, task ?: JM_ALL_TASKS,
                                JM_SNAPSHOT | JM_ENDED_ONLY | JM_WITH(JM_FILES), &reader) == JM_OK;

    for (size_t count = 1; going && count > 0;) {
        going = jm_reader_next(reader, JM_FOREVER, &tasks, &count) == JM_OK;
        for (size_t i = 0; going && i < count; i++)
            going = task_results_get(&to, job, &tasks[i]);
    }
    jm_reader_close(reader);
    return going && inherited_read(&self->inherited, &(file_source_t){.fd = to.fd}, cache_entry,
                                   error_fault());
}

static bool inherited_get(unpacker_t *self, uint32_t task)
{
    const Pb__JobOptions *options = self->job->info->options;

    if (!options)
        return true;
    self->results =
        mem_zeroed((options->n_after + options->n_after_end + options->n_after_each + 1) *
                   sizeof(cache_entry_t));
    for (size_t i = 0; i < options->n_after; i++)
        if (!results_get(self, options->after[i], wire_after_task(options, i)))
            return false;
    for (size_t i = 0; options->after_end_files && i < options->n_after_end; i++)
        if (!results_get(self, options->after_end[i], 0))
            return false;
    for (size_t i = 0; i < options->n_after_each; i++)
        if (!results_get(self, options->after_each[i], task))
            return false;
    return true;
}

static bool item_unpack(unpacker_t *self, layout_item_t item)
{
    file_source_t source = {.fd = self->blob_fd, .offset = item.entry->offset};

    if (item.cache_entry && item.cache_entry->job) {
        source.fd = self->results_fds.at[item.cache_entry - self->results];
    } else if (item.cache_entry && item.cache_entry != self->blob) {
        self->blob = item.cache_entry;
        if (ftruncate(source.fd, 0) != 0)
            return refuse_unwritten(self);
        if (!bulk_get_blob(self->job->jm, self->job->info->id, item.cache_entry->digest.bytes,
                           file_append, &(appender_t){self, source.fd}))
            return false;
    }
    return file_copy_entry(self->top, item.entry, &source) || refuse_unwritten(self);
}

static bool layout_unpack(unpacker_t *self, const manifest_t *manifest, const task_name_t *task)
{
    layout_t inherited = inherited_layout(&self->inherited, &(inherited_t){0}, manifest->work);
    layout_t layout = layout_make(manifest, task, &inherited);
    bool going = true;

    /* The two kinds of files lie in different blobs, and only one blob is at hand at a time. */
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; going && i < layout.count; i++)
            if (pass == (layout.at[i].entry->on_demand && layout.at[i].cache_entry))
                going = item_unpack(self, layout.at[i]);
    free(inherited.at);
    free(layout.at);
    return going;
}

bool snapshot_unpack(const items_t *job, const manifest_t *manifest, const task_name_t *task,
                     const char *folder)
{
    unpacker_t self = {job, folder, .top = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC)};

    if (self.top < 0)
        return refuse_unwritten(&self);
    self.blob_fd = nameless_file(&self);

    bool unpacked = self.blob_fd >= 0 && inherited_get(&self, task->task) &&
                    layout_unpack(&self, manifest, task);

    close(self.top);
    if (self.blob_fd >= 0)
        close(self.blob_fd);
    for (size_t i = 0; i < self.results_fds.count; i++)
        close(self.results_fds.at[i]);
    free(self.results_fds.at);
    free(self.results);
    inherited_free(&self.inherited);
    return unpacked;
}
