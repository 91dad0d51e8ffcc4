#include "common/task/manifest.h"

#include "common/files/file_path.h"
#include "common/task/placeholders.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static int entry_compare(const void *path, const void *entry)
{
    return file_path_compare(path, (*(Pb__FileEntry *const *)entry)->path);
}

size_t manifest_find(const manifest_t *self, const char *path)
{
    Pb__FileEntry *const *found =
        self->count ? bsearch(path, self->entries, self->count, sizeof *found, entry_compare)
                    : NULL;

    return found ? (size_t)(found - self->entries) : MANIFEST_NONE;
}

static bool entry_valid(const Pb__Manifest *list, const Pb__FileEntry *entry)
{
    if (!*entry->path || strlen(entry->path) >= PATH_MAX || !file_path_is_plain(entry->path))
        return false;
    if (entry->kind != PB__FILE_ENTRY__KIND__FILE)
        return (unsigned)entry->kind <= PB__FILE_ENTRY__KIND__LINK && entry->size == 0;
    return entry->digest.len == DIGEST_SIZE && entry->size <= OUTPUT_LIMIT &&
           entry->offset <= OUTPUT_LIMIT && (entry->size == 0 || entry->blob < list->n_blobs);
}

static bool patch_valid(const Pb__Manifest *list, const Pb__BlobPatch *patch)
{
    return patch->blob < list->n_blobs && patch->original.len == DIGEST_SIZE &&
           patch->patch.len == DIGEST_SIZE;
}

static bool folder_is_listed(const manifest_t *self, const char *path, bool on_demand)
{
    size_t index = manifest_find(self, path);

    return !*path ||
           (index != MANIFEST_NONE && self->entries[index]->kind == PB__FILE_ENTRY__KIND__FOLDER &&
            (on_demand || !self->entries[index]->on_demand));
}

static bool manifest_take(manifest_t *self, const Pb__Manifest *list)
{
    self->entries = list->entries;
    self->work = list->work;
    self->blobs = arena_alloc(&self->arena, list->n_blobs * sizeof *self->blobs);
    for (size_t i = 0; i < list->n_blobs; i++) {
        if (list->blobs[i].len != DIGEST_SIZE)
            return false;
        self->blobs[i] = (cache_entry_t){0};
        memcpy(&self->blobs[i].digest, list->blobs[i].data, DIGEST_SIZE);
    }
    self->patches = list->patches;
    for (; self->patch_count < list->n_patches; self->patch_count++)
        if (!patch_valid(list, list->patches[self->patch_count]))
            return false;
    for (; self->count < list->n_entries; self->count++) {
        const Pb__FileEntry *entry = list->entries[self->count];
        char folder[PATH_MAX];

        if (!entry_valid(list, entry) ||
            (self->count && entry_compare(entry->path, &list->entries[self->count - 1]) <= 0))
            return false;
        *(char *)mempcpy(folder, entry->path, file_path_folder_length(entry->path)) = '\0';
        if (!folder_is_listed(self, folder, entry->on_demand))
            return false;
        if (!entry->on_demand)
            VECTOR_PUSH(self->common, self->count);
    }
    return folder_is_listed(self, self->work, false);
}

bool manifest_decode(manifest_t *self, const void *bytes, size_t size, fault_t *fault)
{
    const Pb__Manifest *list = wire_decode_as(&self->arena, &pb__manifest__descriptor, bytes, size);

    return (list && manifest_take(self, list)) ||
           fault_set(fault, FAULT_FAILED, "the job's list of attached files is malformed");
}

void manifest_init_bare(manifest_t *self)
{
    Pb__Manifest list = PB__MANIFEST__INIT;
    Pb__FileEntry *work = WIRE_NEW(&self->arena, file_entry);

    work->path = list.work = "work";
    work->kind = PB__FILE_ENTRY__KIND__FOLDER;
    list.entries = arena_copy(&self->arena, &work, sizeof work);
    list.n_entries = 1;
    manifest_take(self, &list);
}

void manifest_free(manifest_t *self)
{
    free(self->common.at);
    arena_clear(&self->arena);
    *self = (manifest_t){0};
}

static bool word_offer(const char *word, word_visitor_t *visit, void *context)
{
    return !*word || *word == '/' || strlen(word) >= PATH_MAX || visit(context, word);
}

/* A program without a slash is looked for in PATH. --input=FILE names FILE, and so does -iFILE if
 * it has a dot or a slash, which a run of flags has not. */
static bool argument_offer(const char *word, bool is_program, word_visitor_t *visit, void *context)
{
    const char *equals = strchr(word, '=');

    if (is_program)
        return !strchr(word, '/') || word_offer(word, visit, context);
    if (*word == '-' && isalpha((unsigned char)word[1]) && strpbrk(word, "./") && !equals &&
        !word_offer(word + 2, visit, context))
        return false;
    return word_offer(word, visit, context) && (!equals || word_offer(equals + 1, visit, context));
}

bool manifest_each_word(arena_t *arena, const task_name_t *task, word_visitor_t *visit,
                        void *context)
{
    const Pb__JobSpec *spec = task->spec;
    placeholders_t placeholders =
        placeholders_of_task(arena, spec, task->task, task->item, task->item_size);
    words_t words = {0};
    bool going = true;

    for (size_t i = 0; going && !spec->shell && i < spec->n_argv; i++) {
        char *word = spec->argv[i];
        bool varies = !spec->function && placeholders_occur(&placeholders, word);

        words.count = 0;
        if (varies && task->task > 0)
            placeholders_fill_argument(arena, &placeholders, word, &words);
        else if (!varies && task->task == 0)
            VECTOR_PUSH(words, word);
        for (size_t w = 0; going && w < words.count; w++)
            going = argument_offer(words.at[w], i + w == 0, visit, context);
    }
    free(words.at);
    if (going && spec->batch && task->task == 0)
        going = word_offer(spec->batch->output, visit, context) &&
                word_offer(spec->batch->error, visit, context);
    for (size_t i = 0; going && task->task && i < placeholders.values.count; i++)
        going = word_offer(placeholders.values.values[i], visit, context);
    return going;
}
