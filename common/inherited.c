#include "common/inherited.h"

#include "common/file_path.h"
#include "common/fs.h"
#include "common/results_stream.h"

#include <endian.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define CHECK_STEP (64 * MIB)

typedef VECTOR(heirloom_t) heirlooms_t;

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
                   file_source_holds(cursor->source, entry)
               ? entry
               : NULL;
}

static bool task_read(inherited_t *self, cursor_t *all, const parcel_t *parcel)
{
    parcel_header_t header;

    if (!cursor_read(all, &header, sizeof header) || header.size > all->end - all->at)
        return false;

    cursor_t stream = {all->source, all->at, all->at + header.size};

    all->at = stream.end;
    while (stream.at < stream.end && self->files.count <= ATTACHED_FILES_LIMIT) {
        const Pb__FileEntry *entry = entry_read(&self->arena, &stream);

        if (!entry)
            return false;
        if (entry->kind != PB__FILE_ENTRY__KIND__REMOVED)
            VECTOR_PUSH(self->files, (heirloom_t){{entry, parcel}, (uint32_t)header.task});
    }
    return true;
}

bool inherited_read(inherited_t *self, const file_source_t *source, const parcel_t *parcel,
                    fault_t *fault)
{
    cursor_t all = {source, 0, (uint64_t)MAX(lseek(source->fd, 0, SEEK_END), 0)};

    while (all.at < all.end) {
        if (!task_read(self, &all, parcel))
            return fault_set(fault, FAULT_FAILED,
                             "the result files of job %" PRIu64 " are damaged: run it again",
                             parcel->job);
        if (self->files.count > ATTACHED_FILES_LIMIT)
            return fault_set(fault, FAULT_FAILED,
                             "a task can get at most %u result files from earlier jobs, and job "
                             "%" PRIu64 " passes that",
                             ATTACHED_FILES_LIMIT, parcel->job);
    }
    return true;
}

void inherited_free(inherited_t *self)
{
    free(self->files.at);
    arena_clear(&self->arena);
    *self = (inherited_t){0};
}

static bool is_folder(const heirloom_t *file)
{
    return file->laid.entry->kind == PB__FILE_ENTRY__KIND__FOLDER;
}

/* Of one path, folders come first. */
static int heirloom_compare(const void *one, const void *other)
{
    const heirloom_t *left = one, *right = other;

    return file_path_compare(left->laid.entry->path, right->laid.entry->path)
               ?: is_folder(right) - is_folder(left);
}

/* Adds it at `path`, with those folders on its way that the one before it did not bring. */
static void heirloom_add(arena_t *arena, heirlooms_t *list, heirloom_t file, char *path)
{
    const char *before = list->count ? list->at[list->count - 1].laid.entry->path : "";
    Pb__FileEntry *entry = arena_copy(arena, file.laid.entry, sizeof *entry);

    for (char *folder = file_path_folder(arena, path); *folder;
         folder = file_path_folder(arena, folder)) {
        const char *rest = file_path_within(folder, before);

        if (rest && *rest)
            break;

        Pb__FileEntry *made = WIRE_NEW(arena, file_entry);

        made->path = folder;
        made->kind = PB__FILE_ENTRY__KIND__FOLDER;
        made->mode = FOLDER_MODE_PLAIN;
        VECTOR_PUSH(*list, (heirloom_t){.laid.entry = made});
    }
    entry->path = path;
    file.laid.entry = entry;
    VECTOR_PUSH(*list, file);
}

static char *aside_path(arena_t *arena, const heirloom_t *file)
{
    return result_aside_path(arena, file->laid.parcel->job, file->task, 1, file->laid.entry->path,
                             file->laid.entry->outside);
}

static void heirlooms_sort(heirlooms_t *list)
{
    if (list->count > 0)
        qsort(list->at, list->count, sizeof *list->at, heirloom_compare);
}

static void files_propose(arena_t *arena, heirlooms_t *list, const inherited_t *from)
{
    for (const heirloom_t *file = from->files.at; file < from->files.at + from->files.count; file++)
        heirloom_add(arena, list, *file,
                     file->laid.entry->outside ? aside_path(arena, file) : file->laid.entry->path);
}

/* Takes all that have the first one's path, and gives the next. */
static const heirloom_t *rivals_settle(arena_t *arena, heirlooms_t *list, const heirloom_t *first,
                                       const heirloom_t *end, const char *work)
{
    const heirloom_t *next = first;
    bool agreed = true;

    for (; next < end && strcmp(next->laid.entry->path, first->laid.entry->path) == 0; next++)
        agreed = agreed && layout_entries_agree(next->laid.entry, first->laid.entry);
    for (const heirloom_t *file = first; file < next; file++) {
        bool aside = !agreed && !is_folder(file);

        if (aside || file == first)
            heirloom_add(
                arena, list, *file,
                file_path_resolve(arena, work,
                                  aside ? aside_path(arena, file) : file->laid.entry->path));
    }
    return next;
}

layout_t inherited_lay(inherited_t *own, const inherited_t *shared, const char *work)
{
    heirlooms_t proposed = {0}, settled = {0};
    layout_t layout = {0};

    if (own->files.count + shared->files.count == 0)
        return layout;
    VECTOR_RESERVE(proposed, own->files.count + shared->files.count);
    files_propose(&own->arena, &proposed, shared);
    files_propose(&own->arena, &proposed, own);
    heirlooms_sort(&proposed);
    for (const heirloom_t *next = proposed.at, *end = next + proposed.count; next < end;)
        next = rivals_settle(&own->arena, &settled, next, end, work);
    heirlooms_sort(&settled);
    for (size_t i = 0; i < settled.count; i++)
        VECTOR_PUSH(layout,
                    (laid_t){settled.at[i].laid.entry,
                             settled.at[i].laid.entry->size ? settled.at[i].laid.parcel : NULL});
    free(proposed.at);
    free(settled.at);
    return layout;
}
