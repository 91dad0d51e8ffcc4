#include "common/task/layout.h"

#include "common/files/file_path.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const manifest_t *manifest;
    indexes_t chosen;
    arena_t arena;
} choice_t;

static void folders_choose(choice_t *self, char *path)
{
    while (*path) {
        path[file_path_folder_length(path)] = '\0';
        size_t index = manifest_find(self->manifest, path);

        if (index != MANIFEST_NONE && self->manifest->entries[index]->on_demand)
            VECTOR_PUSH(self->chosen, index);
    }
}

/* What it names, and the folders on the way there. */
static bool word_choose(void *context, const char *word)
{
    choice_t *self = context;
    const manifest_t *manifest = self->manifest;
    char *path = file_path_resolve(&self->arena, manifest->work, word);

    if (!path || file_path_within(path, manifest->work))
        return true;
    for (size_t i = manifest_find(manifest, path);
         i < manifest->count && file_path_within(path, manifest->entries[i]->path); i++)
        if (manifest->entries[i]->on_demand)
            VECTOR_PUSH(self->chosen, i);
    folders_choose(self, path);
    return true;
}

static int index_compare(const void *one, const void *other)
{
    size_t left = *(const size_t *)one, right = *(const size_t *)other;

    return (left > right) - (left < right);
}

static layout_t attached_layout(const manifest_t *manifest, const task_name_t *task)
{
    const indexes_t *common = &manifest->common;
    choice_t choice = {.manifest = manifest};
    layout_t layout = {0};

    if (task->task > 0 && common->count < manifest->count)
        manifest_each_word(&choice.arena, task, word_choose, &choice);
    if (choice.chosen.count > 0)
        qsort(choice.chosen.at, choice.chosen.count, sizeof(size_t), index_compare);
    for (size_t c = 0, d = 0; c < common->count || d < choice.chosen.count;) {
        bool is_common =
            d == choice.chosen.count || (c < common->count && common->at[c] < choice.chosen.at[d]);
        const Pb__FileEntry *entry =
            manifest->entries[is_common ? common->at[c++] : choice.chosen.at[d++]];

        if (layout.count == 0 || layout.at[layout.count - 1].entry != entry)
            VECTOR_PUSH(layout,
                        (layout_item_t){entry, entry->size ? &manifest->blobs[entry->blob] : NULL});
    }
    free(choice.chosen.at);
    arena_clear(&choice.arena);
    return layout;
}

/* Leaves out a second entry for one path, and any that would lie in a file or link. */
static void layout_add(layout_t *self, layout_item_t item)
{
    const Pb__FileEntry *last = self->count ? self->at[self->count - 1].entry : NULL;
    const char *rest = last ? file_path_within(last->path, item.entry->path) : NULL;

    if (item.entry->kind != PB__FILE_ENTRY__KIND__REMOVED &&
        (!rest || (*rest && last->kind == PB__FILE_ENTRY__KIND__FOLDER)))
        VECTOR_PUSH(*self, item);
}

/* From the end, since a folder goes only if nothing is left in it. */
static void removals_apply(layout_t *self, const layout_t *upper)
{
    size_t first = self->count;

    for (size_t i = self->count; i-- > 0;) {
        const char *path = self->at[i].entry->path;
        const layout_item_t *above = layout_find(upper, path);

        if (!above || above->entry->kind != PB__FILE_ENTRY__KIND__REMOVED ||
            (first < self->count && file_path_within(path, self->at[first].entry->path)))
            self->at[--first] = self->at[i];
    }
    self->count -= first;
    if (first > 0)
        memmove(self->at, self->at + first, self->count * sizeof *self->at);
}

/* Of one path the upper one goes first, unless it knows less about the same folder. */
static bool goes_first(const Pb__FileEntry *upper, const Pb__FileEntry *lower)
{
    int order = file_path_compare(upper->path, lower->path);

    return order ? order < 0 : !(upper->implied && lower->kind == PB__FILE_ENTRY__KIND__FOLDER);
}

layout_t layout_merge(const layout_t *upper, layout_t lower)
{
    layout_t layout = {0};

    if (upper->count == 0)
        return lower;
    removals_apply(&lower, upper);
    for (size_t l = 0, u = 0; l < lower.count || u < upper->count;) {
        bool is_upper = l == lower.count ||
                        (u < upper->count && goes_first(upper->at[u].entry, lower.at[l].entry));

        layout_add(&layout, is_upper ? upper->at[u++] : lower.at[l++]);
    }
    free(lower.at);
    return layout;
}

layout_t layout_make(const manifest_t *manifest, const task_name_t *task, const layout_t *inherited)
{
    return layout_merge(inherited, attached_layout(manifest, task));
}

static int item_compare(const void *path, const void *item)
{
    return file_path_compare(path, ((const layout_item_t *)item)->entry->path);
}

const layout_item_t *layout_find(const layout_t *self, const char *path)
{
    return self->count ? bsearch(path, self->at, self->count, sizeof *self->at, item_compare)
                       : NULL;
}

bool layout_entries_agree(const Pb__FileEntry *one, const Pb__FileEntry *other)
{
    if (one->kind != other->kind)
        return false;
    return one->kind == PB__FILE_ENTRY__KIND__FILE
               ? memcmp(one->digest.data, other->digest.data, DIGEST_SIZE) == 0
               : strcmp(one->target, other->target) == 0;
}
