/* All that is in a task's scratch folder when it starts. No I/O. */
#pragma once

#include "common/task/manifest.h"

typedef struct {
    const Pb__FileEntry *entry;
    /* Where a file's bytes are, at the entry's offset; NULL for none. */
    const cache_entry_t *cache_entry;
} layout_item_t;

/* In order of path, with each folder before what is in it. */
typedef VECTOR(layout_item_t) layout_t;

/* The attached files that the task gets, under what it inherits. To free(). */
layout_t layout_make(const manifest_t *manifest, const task_name_t *task,
                     const layout_t *inherited);

/* Both, with `upper`'s entry where they have one path, and without what `upper` lists as removed.
 * It takes `lower`, and is to free(). */
layout_t layout_merge(const layout_t *upper, layout_t lower);

/* NULL if it has no such path. */
const layout_item_t *layout_find(const layout_t *self, const char *path);

bool layout_entries_agree(const Pb__FileEntry *one, const Pb__FileEntry *other);
