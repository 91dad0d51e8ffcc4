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
    site_t *site;
    items_t *job;
    const jm_task_t *task;
    delivery_t *delivery;
    stream_reader_t stream;
    bool was_reused; /* so its files are likely to be here already */
    VECTOR(arrival_t) arrivals;
} unpacker_t;

static bool bytes_write(unpacker_t *self, arrival_t *arrival, digester_t *checker)
{
    jm_bytes_t bytes = {0};

    for (uint64_t left = arrival->content.size; left > 0; left -= bytes.size) {
        if (!stream_next(&self->stream, left, &bytes))
            return false;
        if (!fs_write_all(arrival->part.fd, bytes.data, bytes.size))
            return site_refuse_unwritten(self->site, arrival, arrival->name);
        digester_add(checker, bytes.data, bytes.size);
    }
    return part_written(&arrival->part) ||
           site_refuse_unwritten(self->site, arrival, arrival->name);
}

static bool file_read(unpacker_t *self, arrival_t *arrival)
{
    digest_t *digest = &arrival->content.digest;
    digester_t *checker = digester_new();
    bool read =
        bytes_write(self, arrival, checker) && stream_read(&self->stream, digest, sizeof *digest);
    bool sound = digester_confirms(&checker, digest->bytes);

    return read &&
           (sound || error_set(FAULT_MANAGER,
                               "in job %ju, the manager's copy of '%s', from task %u, is damaged",
                               (uintmax_t)self->site->job, arrival->name, self->task->task));
}

/* Such a file is neither fetched nor written. */
static bool file_is_here(unpacker_t *self, arrival_t *arrival)
{
    site_t *site = self->site;
    content_t content = arrival->content;
    bool is_cheap =
        content.size >= WORTH_A_REQUEST || content.size + DIGEST_SIZE <= self->stream.at_hand.size;
    struct stat status;

    if (!self->was_reused || !is_cheap || !arrival->path ||
        !target_stat(&site->target, arrival->path, &status) || !S_ISREG(status.st_mode) ||
        (uint64_t)status.st_size != content.size ||
        !stream_peek(&self->stream, content.size, &content.digest, DIGEST_SIZE) ||
        !target_matches(&site->target, arrival->path, &status, &content))
        return false;
    arrival->content = content;
    return (arrival->same_since = fs_nanoseconds(status.st_ctim));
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
    const manifest_t *manifest = &self->site->manifest;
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

static const char *path_choose(unpacker_t *self, arena_t *arena, const arrival_t *arrival)
{
    site_t *site = self->site;

    if (!arrival->outside)
        return arrival->name;
    return site->is_submit_directory && outsider_was_named(self, arena, arrival->name)
               ? file_path_between(&site->arena, site->manifest.work, arrival->name)
               : NULL;
}

static bool entry_is_chosen(site_t *site, arena_t *arena, const Pb__FileEntry *entry)
{
    bool is_folder = entry->kind == PB__FILE_ENTRY__KIND__FOLDER;
    const char *path =
        entry->outside ? file_path_between(arena, site->manifest.work, entry->path) : entry->path;
    /* Of what is gone, only the identity tells a folder. */
    bool was_folder = entry->kind == PB__FILE_ENTRY__KIND__REMOVED && entry->given.len &&
                      sodium_is_zero(entry->given.data, entry->given.len);

    matches_note(&site->results, path, is_folder || was_folder);
    return matches_note(&site->chosen, path, is_folder || was_folder);
}

static bool arrival_read(unpacker_t *self, arena_t *arena, const Pb__FileEntry *entry)
{
    site_t *site = self->site;

    /* The task's own directory, and those above it, are the user's to change. */
    if (entry->outside && entry->kind == PB__FILE_ENTRY__KIND__FOLDER &&
        file_path_within(entry->path, site->manifest.work))
        return true;

    bool is_wanted = entry_is_chosen(site, arena, entry);

    if (!is_wanted && entry->kind != PB__FILE_ENTRY__KIND__FOLDER)
        return stream_skip(&self->stream, result_body_size(entry));
    VECTOR_PUSH(self->arrivals, (arrival_t){.name = arena_string(&site->arena, entry->path),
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

    arrival_t *arrival = &self->arrivals.at[self->arrivals.count - 1];

    if (arrival->was_given)
        memcpy(&arrival->given, entry->given.data, DIGEST_SIZE);
    arrival->path = path_choose(self, arena, arrival);
    if (!arrival_has_content(arrival))
        return true;
    if (entry->kind == PB__FILE_ENTRY__KIND__FILE && file_is_here(self, arrival))
        return stream_skip(&self->stream, result_body_size(entry));

    const char *folder = arrival->path ? verdict_folder_near(site, arena, arrival->path) : "";

    if (entry->kind == PB__FILE_ENTRY__KIND__FILE)
        return part_make_file(&site->parts, folder, &arrival->part)
                   ? file_read(self, arrival)
                   : site_refuse_unwritten(site, arrival, arrival->name);
    arrival->text = arena_string(&site->arena, entry->target);
    arrival->content.digest = result_identity(entry);
    return part_make_link(&site->parts, folder, entry->target, &arrival->part) ||
           site_refuse_unwritten(site, arrival, arrival->name);
}

static int arrival_compare(const void *one, const void *other)
{
    const arrival_t *left = one, *right = other;

    return left->outside - right->outside ?: file_path_compare(left->name, right->name);
}

/* A folder that was not chosen stays only on the way to something that was. Gives the first of
 * those that stay, which are moved to the end. */
static size_t arrivals_prune(unpacker_t *self)
{
    arrival_t *all = self->arrivals.at;
    size_t first = self->arrivals.count;

    for (size_t i = first; i-- > 0;)
        if (all[i].is_wanted ||
            (first < self->arrivals.count && all[first].outside == all[i].outside &&
             file_path_within(all[i].name, all[first].name)))
            all[--first] = all[i];
    return first;
}

/* No name comes twice, and nothing is written in what is not a folder: it could be a link. */
static bool arrivals_form_tree(const unpacker_t *self)
{
    const arrival_t *leaf = NULL;

    for (size_t i = 0; i < self->arrivals.count; i++) {
        const arrival_t *each = &self->arrivals.at[i];
        bool in_leaf =
            leaf && leaf->outside == each->outside && file_path_within(leaf->name, each->name);

        if ((i > 0 && arrival_compare(each - 1, each) == 0) ||
            (each->outside && file_path_within(self->site->manifest.work, each->name) &&
             strcmp(self->site->manifest.work, each->name) != 0) ||
            (in_leaf && !arrival_is(each, PB__FILE_ENTRY__KIND__REMOVED)))
            return false;
        if (!in_leaf && !arrival_is(each, PB__FILE_ENTRY__KIND__FOLDER))
            leaf = each;
    }
    return true;
}

bool unpack_results(site_t *site, items_t *job, const jm_task_t *task, delivery_t *delivery)
{
    unpacker_t self = {site, job, task, .delivery = delivery,
                       .was_reused = job->info->options->reuse &&
                                     task->state == JM_TASK_SUCCEEDED && !*task->worker};
    bool going = stream_reader_open(&self.stream, site->jm, site->job, task, delivery->stream,
                                    site->chosen.patterns.count || self.was_reused);

    while (going && self.stream.left > 0) {
        arena_t arena = {0};
        const Pb__FileEntry *entry = stream_read_entry(&self.stream, &arena);

        going = entry && arrival_read(&self, &arena, entry);
        arena_clear(&arena);
    }
    stream_reader_close(&self.stream);
    if (self.arrivals.count)
        qsort(self.arrivals.at, self.arrivals.count, sizeof(arrival_t), arrival_compare);
    going = going && (arrivals_form_tree(&self) || stream_refuse_malformed(&self.stream));

    size_t first = arrivals_prune(&self);

    if ((delivery->count = self.arrivals.count - first))
        delivery->arrivals =
            arena_copy(&site->arena, self.arrivals.at + first, delivery->count * sizeof(arrival_t));
    free(self.arrivals.at);
    return going;
}
