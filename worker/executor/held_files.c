#include "worker/executor/held_files.h"

#include "common/files/results_fingerprint.h"
#include "common/task/cache_entry.h"
#include "common/transfer/stored_stream.h"

#include <stdlib.h>

typedef struct held_file {
    LIST_ENTRY(held_file) link;
    worker_held_t about; /* its key is the exec id of its copy */
    cache_request_t kept;
} held_file_t;

struct held_files {
    worker_core_t *core;
    cache_t *cache;
    uploads_t *uploads;
    uint64_t *last_exec_id;
    LIST_HEAD(, held_file) list;
};

held_files_t *held_files_new(worker_core_t *core, cache_t *cache, uploads_t *uploads,
                             uint64_t *last_exec_id)
{
    held_files_t *self = mem_zeroed(sizeof *self);

    *self = (held_files_t){.core = core, .cache = cache, .uploads = uploads};
    self->last_exec_id = last_exec_id;
    return self;
}

static held_file_t *file_find(const held_files_t *self, uint64_t key)
{
    held_file_t *file;

    LIST_FOREACH (file, &self->list, link)
        if (file->about.key == key)
            break;
    return file;
}

static void file_free(held_files_t *self, held_file_t *file, bool removed)
{
    (removed ? cache_release_and_remove : cache_release)(self->cache, &file->kept);
    LIST_REMOVE(file, link);
    free(file);
}

void held_files_destroy(held_files_t **self)
{
    held_file_t *file, *next;

    if (!*self)
        return;
    LIST_FOREACH_SAFE (file, &(*self)->list, link, next)
        file_free(*self, file, true);
    free(*self);
    *self = NULL;
}

bool held_files_adopt(held_files_t *self, const upload_source_t *source, Pb__Stream stream,
                      file_extent_t extent, const char *path)
{
    worker_held_t about = {++*self->last_exec_id,
                           stream_ref(source->job, source->task, source->attempt, stream),
                           extent.size, extent.digest, extent.digest};
    held_file_t *file = mem_zeroed(sizeof *file);
    cache_client_t client = {source->database, source->job, source->owner};
    cache_entry_t entry = cache_entry_for_file(&about.file);

    if (stream == PB__STREAM__FILES)
        results_fingerprint(path, extent.size, &about.fingerprint);
    if (!cache_adopt(self->cache, &file->kept, &client, &entry, path)) {
        free(file);
        return false;
    }
    file->about = about;
    LIST_INSERT_HEAD(&self->list, file, link);
    worker_core_on_held(self->core, &about);
    return true;
}

static void copy_start(held_files_t *self, const held_file_t *file, const worker_action_t *action)
{
    const worker_held_t *about = &file->about;
    upload_source_t source = {.exec_id = about->key,
                              .database = file->kept.client.database,
                              .job = about->file.job,
                              .task = about->file.task,
                              .attempt = action->as_attempt};
    char *path = cache_request_path(self->cache, &file->kept, 0);

    uploads_copy(self->uploads, &source, about->file.stream,
                 (file_extent_t){about->size, about->digest}, path,
                 action->hold == PB__HOLD__ACTION__COPY_IN_BACKGROUND);
    free(path);
}

void held_files_obey(held_files_t *self, const worker_action_t *action)
{
    held_file_t *file = file_find(self, action->key);

    if (action->hold >= PB__HOLD__ACTION__RELEASE) {
        uploads_discard(self->uploads, action->key);
        file_free(self, file, action->hold == PB__HOLD__ACTION__DISCARD);
    } else if (action->hold == PB__HOLD__ACTION__KEEP) {
        uploads_pause(self->uploads, action->key);
    } else {
        copy_start(self, file, action);
    }
}

bool held_files_on_uploaded(held_files_t *self, uint64_t exec_id, const char *failure)
{
    const held_file_t *file = file_find(self, exec_id);

    if (file)
        worker_core_on_copied(self->core, &file->about.file, !failure);
    return file != NULL;
}
