#include "common/task/inherited.h"

#include "common/base/fs.h"
#include "common/files/file_path.h"
#include "common/files/results_stream.h"

#include <endian.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define CHECK_STEP (64 * MIB)

typedef VECTOR(inherited_file_t) inherited_files_t;

typedef struct {
    const file_source_t *source;
    uint64_t at, end;
} cursor_t;

static bool cursor_read(cursor_t *self, void *buffer, size_t size)
{
    if (size > self->end - self->at || !fs_read_at(self->source->fd, buffer, size, self->at))
        return false;
    self->at += size;
    return true;
}

bool file_source_holds(const file_source_t *source, const Pb__FileEntry *entry)
{
    digester_t *checker = digester_new();
    uint64_t end = entry->offset + entry->size;
    bool read = true;

    for (uint64_t from = entry->offset; read && from < end; from += CHECK_STEP)
        read = (from == entry->offset || !source->go_on || source->go_on(source->context)) &&
               digester_add_file_in_threads(checker, source->fd, from, MIN(from + CHECK_STEP, end));
    return digester_confirms(&checker, entry->digest.data) && read;
}

static Pb__FileEntry *entry_read(arena_t *arena, cursor_t *cursor)
{
    uint8_t encoded[RESULT_ENTRY_LIMIT];
    uint32_t length;

    if (!cursor_read(cursor, &length, sizeof length) || le32toh(length) > sizeof encoded ||
        !cursor_read(cursor, encoded, le32toh(length)))
        return NULL;

    Pb__FileEntry *entry =
        result_entry_decode(arena, encoded, le32toh(length), cursor->end - cursor->at);

    if (!entry || entry->kind != PB__FILE_ENTRY__KIND__FILE)
        return entry;
    entry->offset = cursor->at;
    entry->digest = (ProtobufCBinaryData){DIGEST_SIZE, arena_alloc(arena, DIGEST_SIZE)};
    cursor->at += entry->size;
    return cursor_read(cursor, entry->digest.data, DIGEST_SIZE) &&
                   (cursor->source->checked || file_source_holds(cursor->source, entry))
               ? entry
               : NULL;
}

bool inherited_refuse_damaged(const cache_entry_t *cache_entry, fault_t *fault)
{
    return fault_set(fault, FAULT_FAILED,
                     "the result files of job %" PRIu64 " are damaged: run it again",
                     cache_entry->job);
}

static bool stream_read(inherited_t *self, cursor_t stream, const cache_entry_t *cache_entry,
                        uint32_t task, fault_t *fault)
{
    while (stream.at < stream.end) {
        const Pb__FileEntry *entry = entry_read(&self->arena, &stream);

        if (!entry)
            return inherited_refuse_damaged(cache_entry, fault);
        if (self->files.count == ATTACHED_FILES_LIMIT)
            return fault_set(fault, FAULT_INPUT,
                             "a task can get at most %u result files from earlier jobs, and job "
                             "%" PRIu64 " passes that",
                             ATTACHED_FILES_LIMIT, cache_entry->job);
        VECTOR_PUSH(self->files, (inherited_file_t){{entry, cache_entry}, task});
    }
    return true;
}

static void unread_add(inherited_t *self, uint64_t job, const cache_entry_header_t *header)
{
    cache_entry_t stream =
        cache_entry_for_stream(job, header->task, header->attempt, PB__STREAM__FILES);

    VECTOR_PUSH(self->unread, (inherited_stream_t){arena_copy(&self->arena, &stream, sizeof stream),
                                                   header->size});
}

static cursor_t cursor_of(const file_source_t *source)
{
    return (cursor_t){source, 0, (uint64_t)MAX(lseek(source->fd, 0, SEEK_END), 0)};
}

bool inherited_read(inherited_t *self, const file_source_t *source,
                    const cache_entry_t *cache_entry, fault_t *fault)
{
    cache_entry_header_t header;

    for (cursor_t all = cursor_of(source); all.at < all.end;) {
        if (!cursor_read(&all, &header, sizeof header) ||
            (!header.attempt && header.size > all.end - all.at))
            return inherited_refuse_damaged(cache_entry, fault);

        cursor_t stream = {source, all.at, all.at + (header.attempt ? 0 : header.size)};

        all.at = stream.end;
        if (header.attempt)
            unread_add(self, cache_entry->job, &header);
        else if (!stream_read(self, stream, cache_entry, header.task, fault))
            return false;
    }
    return true;
}

bool inherited_read_stream(inherited_t *self, const file_source_t *source,
                           const inherited_stream_t *stream, fault_t *fault)
{
    const cache_entry_t *cache_entry = stream->cache_entry;
    cursor_t all = cursor_of(source);

    return all.end == stream->size
               ? stream_read(self, all, cache_entry, (uint32_t)cache_entry->task, fault)
               : inherited_refuse_damaged(cache_entry, fault);
}

void inherited_free(inherited_t *self)
{
    free(self->files.at);
    free(self->unread.at);
    arena_clear(&self->arena);
    *self = (inherited_t){0};
}

static bool is_folder(const inherited_file_t *file)
{
    return file->item.entry->kind == PB__FILE_ENTRY__KIND__FOLDER;
}

static bool is_removal(const inherited_file_t *file)
{
    return file->item.entry->kind == PB__FILE_ENTRY__KIND__REMOVED;
}

/* Of one path, folders come first, those that a task made before others, and removals last. */
static int inherited_file_compare(const void *one, const void *other)
{
    const inherited_file_t *left = one, *right = other;

    return file_path_compare(left->item.entry->path, right->item.entry->path)
               ?: is_folder(right) - is_folder(left) ?: is_removal(left) - is_removal(right) ?: left->item.entry->implied - right->item.entry->implied;
}

/* Adds it at `path`, with those folders on its way that the one before it did not bring. */
static void inherited_file_add(arena_t *arena, inherited_files_t *list, inherited_file_t file,
                               char *path)
{
    const char *before = list->count ? list->at[list->count - 1].item.entry->path : "";
    Pb__FileEntry *entry = arena_copy(arena, file.item.entry, sizeof *entry);

    for (char *folder = file_path_folder(arena, path); *folder;
         folder = file_path_folder(arena, folder)) {
        const char *rest = file_path_within(folder, before);

        if (rest && *rest)
            break;

        Pb__FileEntry *made = WIRE_NEW(arena, file_entry);

        made->path = folder;
        made->kind = PB__FILE_ENTRY__KIND__FOLDER;
        made->mode = FOLDER_MODE_PLAIN;
        made->implied = true;
        VECTOR_PUSH(*list, (inherited_file_t){.item.entry = made});
    }
    entry->path = path;
    file.item.entry = entry;
    VECTOR_PUSH(*list, file);
}

static char *aside_path(arena_t *arena, const inherited_file_t *file, const char *work)
{
    const char *path = file->item.entry->path;
    bool outside = file->item.entry->outside;

    return file_path_resolve(
        arena, work,
        result_aside_path(arena, file->item.cache_entry->job, arena_format(arena, "%u", file->task),
                          1, outside ? path : file_path_within(work, path), outside));
}

/* With paths from this task's top. What is too far above the task's directory goes aside. */
static void files_place(arena_t *arena, inherited_files_t *list, const inherited_t *from,
                        const char *work)
{
    for (size_t i = 0; i < from->files.count; i++) {
        inherited_file_t file = from->files.at[i];
        Pb__FileEntry *entry = arena_copy(arena, file.item.entry, sizeof *entry);
        char *place =
            file_path_resolve(arena, work, entry->outside ? entry->relative : entry->path);

        if (!place || file_path_within(place, work))
            place = aside_path(arena, &file, work);
        entry->path = place;
        entry->outside = !file_path_within(work, place);
        file.item.entry = entry;
        VECTOR_PUSH(*list, file);
    }
}

static void inherited_files_sort(inherited_files_t *list)
{
    if (list->count > 0)
        qsort(list->at, list->count, sizeof *list->at, inherited_file_compare);
}

static bool is_later(const inherited_file_t *one, const inherited_file_t *other)
{
    uint64_t job = one->item.cache_entry->job, other_job = other->item.cache_entry->job;

    return job != other_job ? job > other_job : one->task > other->task;
}

/* By path, and then by what the task found there. */
static int change_compare(const void *one, const void *other)
{
    const Pb__FileEntry *left = ((const inherited_file_t *)one)->item.entry;
    const Pb__FileEntry *right = ((const inherited_file_t *)other)->item.entry;

    return strcmp(left->path, right->path)
               ?: memcmp(left->given.data, right->given.data, DIGEST_SIZE);
}

/* For each thing that tasks started with and changed, the latest such change. To free(). */
static inherited_files_t changes_list(const inherited_files_t *all)
{
    inherited_files_t changes = {0};
    size_t count = 0;

    for (size_t i = 0; i < all->count; i++)
        if (all->at[i].item.entry->given.len)
            VECTOR_PUSH(changes, all->at[i]);
    if (changes.count > 0)
        qsort(changes.at, changes.count, sizeof *changes.at, change_compare);
    for (size_t i = 0; i < changes.count; i++)
        if (count == 0 || change_compare(&changes.at[count - 1], &changes.at[i]) != 0)
            changes.at[count++] = changes.at[i];
        else if (is_later(&changes.at[i], &changes.at[count - 1]))
            changes.at[count - 1] = changes.at[i];
    changes.count = count;
    return changes;
}

/* What a later task than the file's made of that thing at `path`; NULL if none changed it. */
static const inherited_file_t *change_after(const inherited_files_t *changes,
                                            const inherited_file_t *file, char *path,
                                            digest_t identity)
{
    Pb__FileEntry sought = {.path = path, .given.data = identity.bytes};
    const inherited_file_t *change =
        bsearch(&(inherited_file_t){.item.entry = &sought}, changes->at, changes->count,
                sizeof *changes->at, change_compare);

    return change && is_later(change, file) ? change : NULL;
}

/* Whether a later task rewrote or removed it, or put a file or link where its folder was. */
static bool is_superseded(const inherited_file_t *file, const inherited_files_t *changes)
{
    if (changes->count == 0)
        return false;

    char *path = mem_string(file->item.entry->path);
    bool gone = change_after(changes, file, path, result_identity(file->item.entry));

    while (!gone && *path) {
        path[file_path_folder_length(path)] = '\0';

        const inherited_file_t *change = change_after(changes, file, path, (digest_t){0});

        gone = change && !is_folder(change) && !is_removal(change);
    }
    free(path);
    return gone;
}

static void files_propose(arena_t *arena, inherited_files_t *list, const inherited_files_t *all)
{
    inherited_files_t changes = changes_list(all);

    for (const inherited_file_t *file = all->at; file < all->at + all->count; file++)
        if (!is_removal(file) && !is_superseded(file, &changes))
            inherited_file_add(arena, list, *file, file->item.entry->path);
    free(changes.at);
}

/* Takes all that have the first one's path, and gives the next. */
static const inherited_file_t *rivals_settle(arena_t *arena, inherited_files_t *list,
                                             const inherited_file_t *first,
                                             const inherited_file_t *end, const char *work)
{
    const inherited_file_t *next = first;
    bool agreed = true;

    for (; next < end && strcmp(next->item.entry->path, first->item.entry->path) == 0; next++)
        agreed = agreed && layout_entries_agree(next->item.entry, first->item.entry);
    for (const inherited_file_t *file = first; file < next; file++) {
        bool aside = !agreed && !is_folder(file);

        if (aside || file == first)
            inherited_file_add(arena, list, *file,
                               aside ? aside_path(arena, file, work) : file->item.entry->path);
    }
    return next;
}

/* A removal counts only where no task has left anything. */
static layout_t layout_of(const inherited_files_t *settled)
{
    layout_t layout = {0};

    for (size_t i = 0; i < settled->count; i++) {
        layout_item_t item = settled->at[i].item;

        if (!is_removal(&settled->at[i]) || i == 0 ||
            strcmp(settled->at[i - 1].item.entry->path, item.entry->path) != 0)
            VECTOR_PUSH(layout,
                        (layout_item_t){item.entry, item.entry->size ? item.cache_entry : NULL});
    }
    return layout;
}

layout_t inherited_layout(inherited_t *own, const inherited_t *shared, const char *work)
{
    inherited_files_t all = {0}, proposed = {0}, settled = {0};

    if (own->files.count + shared->files.count == 0)
        return (layout_t){0};
    VECTOR_RESERVE(all, own->files.count + shared->files.count);
    VECTOR_RESERVE(proposed, own->files.count + shared->files.count);
    files_place(&own->arena, &all, shared, work);
    files_place(&own->arena, &all, own, work);
    files_propose(&own->arena, &proposed, &all);
    inherited_files_sort(&proposed);
    for (const inherited_file_t *next = proposed.at, *end = next + proposed.count; next < end;)
        next = rivals_settle(&own->arena, &settled, next, end, work);
    for (size_t i = 0; i < all.count; i++)
        if (is_removal(&all.at[i]))
            VECTOR_PUSH(settled, all.at[i]);
    inherited_files_sort(&settled);

    layout_t layout = layout_of(&settled);

    free(all.at);
    free(proposed.at);
    free(settled.at);
    return layout;
}
