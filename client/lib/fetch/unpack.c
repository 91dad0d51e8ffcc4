#include "client/lib/fetch/unpack.h"

#include "client/lib/connection/cluster.h"
#include "client/lib/fetch/aside.h"
#include "client/lib/fetch/stream_reader.h"
#include "common/base/fs.h"
#include "common/files/file_path.h"
#include "common/files/results_stream.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#define WORTH_A_REQUEST (256 * KIB)

typedef struct {
    fetch_t *fetch;
    items_t *job;
    const jm_task_t *task;
    delivery_t *delivery;
    stream_reader_t stream;
    bool was_reused; /* so its files are likely to be here already */
    VECTOR(result_file_t) files;
} unpacker_t;

static bool bytes_write(unpacker_t *self, result_file_t *file, digester_t *checker)
{
    jm_bytes_t bytes = {0};

    for (uint64_t left = file->content.size; left > 0; left -= bytes.size) {
        if (!stream_next(&self->stream, left, &bytes))
            return false;
        if (!fs_write_all(file->part.fd, bytes.data, bytes.size))
            return fetch_refuse_unwritten(self->fetch, file, file->name);
        digester_add(checker, bytes.data, bytes.size);
    }
    return part_written(&file->part) || fetch_refuse_unwritten(self->fetch, file, file->name);
}

static bool file_read(unpacker_t *self, result_file_t *file)
{
    digest_t *digest = &file->content.digest;
    digester_t *checker = digester_new();
    bool read =
        bytes_write(self, file, checker) && stream_read(&self->stream, digest, sizeof *digest);
    bool sound = digester_confirms(&checker, digest->bytes);

    return read &&
           (sound || error_set(FAULT_MANAGER,
                               "in job %ju, the manager's copy of '%s', from task %u, is damaged",
                               (uintmax_t)self->fetch->job, file->name, self->task->task));
}

/* Such a file is neither fetched nor written. */
static bool file_is_here(unpacker_t *self, result_file_t *file)
{
    fetch_t *fetch = self->fetch;
    content_t content = file->content;
    bool is_cheap =
        content.size >= WORTH_A_REQUEST || content.size + DIGEST_SIZE <= self->stream.at_hand.size;
    struct stat status;

    if (!self->was_reused || !is_cheap || !file->path ||
        !target_stat(&fetch->target, file->path, &status) || !S_ISREG(status.st_mode) ||
        (uint64_t)status.st_size != content.size ||
        !stream_peek(&self->stream, content.size, &content.digest, DIGEST_SIZE) ||
        !target_matches(&fetch->target, file->path, &status, &content))
        return false;
    file->content = content;
    return (file->same_since = fs_nanoseconds(status.st_ctim));
}

typedef struct {
    arena_t *arena;
    const char *work, *path;
} naming_t;

static bool word_names_other(void *context, const char *word)
{
    const naming_t *self = context;
    const char *named = file_path_resolve(self->arena, self->work, word);

    return !named || file_path_within(named, self->work) || !file_path_within(named, self->path);
}

/* Whether the user named it, or a folder that it is in, other than one above the task's own. */
static bool outsider_was_named(unpacker_t *self, arena_t *arena, const char *path)
{
    const manifest_t *manifest = &self->fetch->manifest;
    const Pb__JobSpec *spec = self->job->info->spec;
    naming_t naming = {arena, manifest->work, path};
    uint32_t task = self->task->task;
    jm_bytes_t item = {0};

    for (char *part = arena_string(arena, path); !file_path_within(part, manifest->work);
         part[file_path_folder_length(part)] = '\0')
        if (manifest_find(manifest, part) != MANIFEST_NONE)
            return true;
    if (spec->function || (spec->n_columns && !items_get(self->job, task, task, &item)))
        return false;
    return !manifest_each_word(arena, &(task_name_t){.spec = spec}, word_names_other, &naming) ||
           !manifest_each_word(arena, &(task_name_t){spec, task, item.data, item.size},
                               word_names_other, &naming);
}

static const char *path_choose(unpacker_t *self, arena_t *arena, const result_file_t *file)
{
    fetch_t *fetch = self->fetch;

    if (!file->outside)
        return file->name;
    return fetch->is_submit_directory && outsider_was_named(self, arena, file->name)
               ? file_path_between(&fetch->arena, fetch->manifest.work, file->name)
               : NULL;
}

static bool entry_is_chosen(fetch_t *fetch, arena_t *arena, const Pb__FileEntry *entry)
{
    bool is_folder = entry->kind == PB__FILE_ENTRY__KIND__FOLDER;
    const char *path =
        entry->outside ? file_path_between(arena, fetch->manifest.work, entry->path) : entry->path;
    /* Of what is gone, only the identity tells a folder. */
    bool was_folder = entry->kind == PB__FILE_ENTRY__KIND__REMOVED && entry->given.len &&
                      sodium_is_zero(entry->given.data, entry->given.len);

    matches_note(&fetch->results, path, is_folder || was_folder);
    return matches_note(&fetch->chosen, path, is_folder || was_folder);
}

static bool result_file_read(unpacker_t *self, arena_t *arena, const Pb__FileEntry *entry)
{
    fetch_t *fetch = self->fetch;

    /* The task's own directory, and those above it, are the user's to change. */
    if (entry->outside && entry->kind == PB__FILE_ENTRY__KIND__FOLDER &&
        file_path_within(entry->path, fetch->manifest.work))
        return true;

    bool is_wanted = entry_is_chosen(fetch, arena, entry);

    if (!is_wanted && entry->kind != PB__FILE_ENTRY__KIND__FOLDER)
        return stream_skip(&self->stream, result_body_size(entry));
    VECTOR_PUSH(self->files, (result_file_t){.name = arena_string(&fetch->arena, entry->path),
                                             .is_wanted = is_wanted,
                                             .outside = entry->outside,
                                             .clocked = entry->clocked,
                                             .was_given = entry->given.len > 0,
                                             .was_absolute = entry->was_absolute,
                                             .content = {entry->kind, entry->size},
                                             .mode = entry->mode & ACCESSPERMS,
                                             .modified = entry->modified,
                                             .part = PART_NONE,
                                             .delivery = self->delivery});

    result_file_t *file = &self->files.at[self->files.count - 1];

    if (file->was_given)
        memcpy(&file->given, entry->given.data, DIGEST_SIZE);
    file->path = path_choose(self, arena, file);
    if (!result_file_has_content(file))
        return true;
    if (entry->kind == PB__FILE_ENTRY__KIND__FILE && file_is_here(self, file))
        return stream_skip(&self->stream, result_body_size(entry));

    const char *folder = file->path ? fetch_folder_near(fetch, arena, file->path) : "";

    if (entry->kind == PB__FILE_ENTRY__KIND__FILE)
        return part_make_file(&fetch->parts, folder, &file->part)
                   ? file_read(self, file)
                   : fetch_refuse_unwritten(fetch, file, file->name);
    file->text = arena_string(&fetch->arena, entry->target);
    file->content.digest = result_identity(entry);
    return part_make_link(&fetch->parts, folder, entry->target, &file->part) ||
           fetch_refuse_unwritten(fetch, file, file->name);
}

static int result_file_compare(const void *one, const void *other)
{
    const result_file_t *left = one, *right = other;

    return left->outside - right->outside ?: file_path_compare(left->name, right->name);
}

/* A folder that was not chosen stays only on the way to something that was. Gives the first of
 * those that stay, which are moved to the end. */
static size_t result_files_prune(unpacker_t *self)
{
    result_file_t *all = self->files.at;
    size_t first = self->files.count;

    for (size_t i = first; i-- > 0;)
        if (all[i].is_wanted ||
            (first < self->files.count && all[first].outside == all[i].outside &&
             file_path_within(all[i].name, all[first].name)))
            all[--first] = all[i];
    return first;
}

/* No name comes twice, and nothing is written in what is not a folder: it could be a link. */
static bool result_files_form_tree(const unpacker_t *self)
{
    const result_file_t *leaf = NULL;

    for (size_t i = 0; i < self->files.count; i++) {
        const result_file_t *each = &self->files.at[i];
        bool in_leaf =
            leaf && leaf->outside == each->outside && file_path_within(leaf->name, each->name);

        if ((i > 0 && result_file_compare(each - 1, each) == 0) ||
            (each->outside && file_path_within(self->fetch->manifest.work, each->name) &&
             strcmp(self->fetch->manifest.work, each->name) != 0) ||
            (in_leaf && !result_file_is(each, PB__FILE_ENTRY__KIND__REMOVED)))
            return false;
        if (!in_leaf && !result_file_is(each, PB__FILE_ENTRY__KIND__FOLDER))
            leaf = each;
    }
    return true;
}

bool unpack_results(fetch_t *fetch, items_t *job, const jm_task_t *task, delivery_t *delivery)
{
    unpacker_t self = {fetch, job, task, .delivery = delivery,
                       .was_reused = job->info->options->reuse &&
                                     task->state == JM_TASK_SUCCEEDED && !*task->worker};
    bool going = stream_reader_open(&self.stream, fetch->jm, fetch->job, task, delivery->stream,
                                    fetch->chosen.patterns.count || self.was_reused);

    while (going && self.stream.left > 0) {
        arena_t arena = {0};
        const Pb__FileEntry *entry = stream_read_entry(&self.stream, &arena);

        going = entry && result_file_read(&self, &arena, entry);
        arena_clear(&arena);
    }
    stream_reader_close(&self.stream);
    if (self.files.count)
        qsort(self.files.at, self.files.count, sizeof(result_file_t), result_file_compare);
    going = going && (result_files_form_tree(&self) || stream_refuse_malformed(&self.stream));

    size_t first = result_files_prune(&self);

    if ((delivery->count = self.files.count - first))
        delivery->files = arena_copy(&fetch->arena, self.files.at + first,
                                     delivery->count * sizeof(result_file_t));
    free(self.files.at);
    return going;
}
