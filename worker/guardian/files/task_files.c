#include "worker/guardian/files/task_files.h"

#include "common/base/fs.h"
#include "worker/guardian/files/cache_access.h"

#include <fcntl.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool manifest_read(guardian_t *guardian, const cache_entry_t *blob, bytes_t *encoded,
                          fault_t *fault)
{
    int fd = cache_access_open(guardian, blob, fault);

    if (fd < 0)
        return false;

    char *path = mem_format("/proc/self/fd/%d", fd);
    bool read = fs_read_file(path, MANIFEST_LIMIT, encoded, fault);

    close(fd);
    free(path);
    return read;
}

static bool manifest_load(manifest_t *manifest, guardian_t *guardian, fault_t *fault)
{
    ProtobufCBinaryData digest = guardian->job.spec->manifest;
    cache_entry_t blob = {0};
    bytes_t encoded = {0};

    if (digest.len != DIGEST_SIZE) {
        manifest_init_bare(manifest);
        return true;
    }
    memcpy(&blob.digest, digest.data, DIGEST_SIZE);

    bool loaded = manifest_read(guardian, &blob, &encoded, fault) &&
                  manifest_decode(manifest, encoded.at, encoded.count, fault);

    free(encoded.at);
    return loaded;
}

cache_entry_t *task_files_upstream(arena_t *arena, const guarded_job_t *job, size_t *count)
{
    const Pb__Assign *assign = job->assign;
    cache_entry_t *cache_entries = arena_alloc(arena, assign->n_upstream * sizeof *cache_entries);

    for (size_t i = 0; i < MIN(assign->n_upstream, assign->n_upstream_versions); i++)
        if (assign->upstream_versions[i])
            cache_entries[(*count)++] = cache_entry_for_results(
                assign->upstream[i], i < assign->n_upstream_tasks ? assign->upstream_tasks[i] : 0,
                assign->upstream_versions[i]);
    return cache_entries;
}

/* `stream` is NULL for a cache entry of results. */
static bool cache_entry_read(inherited_t *into, guardian_t *guardian,
                             const cache_entry_t *cache_entry, const inherited_stream_t *stream,
                             fault_t *fault)
{
    file_source_t source = {cache_access_open(guardian, cache_entry, fault), .checked = true};

    if (source.fd < 0)
        return false;

    bool read = stream ? inherited_read_stream(into, &source, stream, fault)
                       : inherited_read(into, &source, cache_entry, fault);

    if (!read && fault->kind != FAULT_INPUT)
        cache_access_discard(guardian, cache_entry, source.fd);
    close(source.fd);
    return read;
}

/* They are asked for together, so that they come side by side. */
static bool streams_read(inherited_t *into, guardian_t *guardian, fault_t *fault)
{
    size_t count = into->unread.count;
    cache_entry_t *cache_entries = arena_alloc(&into->arena, count * sizeof *cache_entries);

    for (size_t i = 0; i < count; i++)
        cache_entries[i] = *into->unread.at[i].cache_entry;
    cache_access_request(guardian, cache_entries, count);
    for (const inherited_stream_t *stream = into->unread.at; count-- > 0; stream++)
        if (!cache_entry_read(into, guardian, stream->cache_entry, stream, fault))
            return false;
    return true;
}

static bool lists_read(inherited_t *into, guardian_t *guardian, const cache_entry_t *lists,
                       size_t count, fault_t *fault)
{
    cache_access_request(guardian, lists, count);
    for (size_t i = 0; i < count; i++)
        if (!cache_entry_read(into, guardian, &lists[i], NULL, fault))
            return false;
    return true;
}

/* Where a list and a stream disagree either may be at fault, so both get a second try. */
static bool cache_entries_read(inherited_t *into, guardian_t *guardian, const cache_entry_t *lists,
                               size_t count, fault_t *fault)
{
    for (int tries = 0; tries < 2; tries++) {
        into->files.count = into->unread.count = 0;
        if (!lists_read(into, guardian, lists, count, fault))
            return false;
        if (streams_read(into, guardian, fault))
            return true;
        if (guardian->preparation.stopped)
            return false;
        for (size_t i = 0; i < count; i++)
            cache_access_forget(guardian, &lists[i]);
    }
    return false;
}

bool task_files_load(task_files_t *self, guardian_t *guardian, fault_t *fault)
{
    if (!manifest_load(&self->manifest, guardian, fault))
        return false;

    size_t count = 0;
    cache_entry_t *shared = task_files_upstream(&self->shared.arena, &guardian->job, &count);

    return cache_entries_read(&self->shared, guardian, shared, count, fault);
}

static void own_cache_entries_remove(task_files_t *self)
{
    while (self->own_cache_entries.count > 0) {
        char *path = self->own_cache_entries.at[--self->own_cache_entries.count];

        unlink(path);
        free(path);
    }
}

static void kept_free(kept_files_t *kept)
{
    if (kept->cache_entry)
        close(kept->fd);
    free(kept->layout.at);
    inherited_free(&kept->files);
    *kept = (kept_files_t){0};
}

bool task_files_forget_kept(task_files_t *self)
{
    if (!self->kept.cache_entry)
        return false;
    kept_free(&self->formerly_kept);
    self->formerly_kept = self->kept;
    self->kept = (kept_files_t){0};
    return true;
}

bool task_files_keep(task_files_t *self, int fd, fault_t *fault)
{
    kept_files_t *kept = &self->kept;

    task_files_forget_kept(self);
    kept->fd = fd;
    kept->cache_entry =
        arena_copy(&kept->files.arena, &(cache_entry_t){.job = UINT64_MAX}, sizeof(cache_entry_t));
    if (!inherited_read(&kept->files, &(file_source_t){.fd = fd}, kept->cache_entry, fault))
        return fault_set(fault, FAULT_FAILED,
                         "the worker cannot read back the files that the job's start-up made");
    kept->layout = inherited_layout(&kept->files, &(inherited_t){0}, "");
    return true;
}

int task_files_open(const task_files_t *self, guardian_t *guardian,
                    const cache_entry_t *cache_entry, fault_t *fault)
{
    if (cache_entry != self->kept.cache_entry)
        return cache_access_open(guardian, cache_entry, fault);

    int fd = fcntl(self->kept.fd, F_DUPFD_CLOEXEC, 0);

    if (fd < 0)
        fault_record(fault, FAULT_FAILED, "the worker cannot open a file: %m");
    return fd;
}

void task_files_free(task_files_t *self)
{
    kept_free(&self->kept);
    kept_free(&self->formerly_kept);
    own_cache_entries_remove(self);
    free(self->own_cache_entries.at);
    free(self->inherited.at);
    inherited_free(&self->former);
    inherited_free(&self->own);
    inherited_free(&self->shared);
    manifest_free(&self->manifest);
}

bool task_files_have_own(const task_files_t *self, const guarded_job_t *job)
{
    return job->assign->n_upstream_each > 0 || self->own.files.count > 0;
}

bool task_files_vary(const task_files_t *self, const guardian_t *guardian)
{
    return self->manifest.common.count < self->manifest.count ||
           task_files_have_own(self, &guardian->job) || guardian->preparation.parent_count > 0;
}

static bool own_load(task_files_t *self, guardian_t *guardian, fault_t *fault)
{
    const preparation_t *task = &guardian->preparation;
    const guarded_job_t *job = &guardian->job;
    size_t matches = task->task ? job->assign->n_upstream_each : 0;
    size_t count = matches + task->parent_count;
    uint64_t variant;

    own_cache_entries_remove(self);
    inherited_free(&self->former);
    self->former = self->own;
    self->own = (inherited_t){0};
    self->has_layout = false;

    cache_entry_t *cache_entries = arena_alloc(&self->own.arena, count * sizeof *cache_entries);

    randombytes_buf(&variant, sizeof variant); /* no list from before this attempt will do */
    for (size_t i = 0; i < count; i++) {
        cache_entries[i] =
            i < matches
                ? cache_entry_for_results(job->assign->upstream_each[i], task->task, variant)
                : cache_entry_for_results(job->ids.id, task->parents[i - matches], variant);
        VECTOR_PUSH(self->own_cache_entries, cache_access_path(guardian, &cache_entries[i]));
    }
    return cache_entries_read(&self->own, guardian, cache_entries, count, fault);
}

/* A start-up has seen all but a task's own files, so only those take the place of what it made. */
static layout_t kept_add(task_files_t *self, layout_t layout)
{
    layout_t own = inherited_layout(&self->own, &(inherited_t){0}, self->manifest.work), kept = {0};

    for (size_t i = 0; i < self->kept.layout.count; i++)
        if (!layout_find(&own, self->kept.layout.at[i].entry->path))
            VECTOR_PUSH(kept, self->kept.layout.at[i]);
    layout = layout_merge(&kept, layout);
    free(kept.at);
    free(own.at);
    return layout;
}

bool task_files_layout(task_files_t *self, guardian_t *guardian, const task_name_t *task,
                       layout_t *layout, fault_t *fault)
{
    if ((task_files_have_own(self, &guardian->job) || guardian->preparation.parent_count > 0) &&
        !own_load(self, guardian, fault))
        return false;
    if (!self->has_layout) {
        free(self->inherited.at);
        self->inherited = inherited_layout(&self->own, &self->shared, self->manifest.work);
        self->has_layout = true;
    }
    *layout = layout_make(&self->manifest, task, &self->inherited);
    if (self->kept.cache_entry)
        *layout = kept_add(self, *layout);
    return true;
}
