/* What gather_words.c needs of gather.c. */
#pragma once

#include "client/lib/attach/gather.h"

/* The nearest of it and the folders above it that is gathered; NULL if none is. */
const gathered_t *gather_nearest(gather_t *self, const char *place);

static inline bool gathered_is_link(const gathered_t *item)
{
    return item && item->entry.kind == PB__FILE_ENTRY__KIND__LINK;
}

/* Adds the folder at `place` and those above it, without what is in them. */
void gather_folders(gather_t *self, const char *place, bool on_demand);

/* Adds a file, or a folder with what is in it. */
bool gather_named(gather_t *self, const char *path, const char *place, bool on_demand);

/* What is named through a link travels, even if it was left out where it lies. */
bool gather_link_target(gather_t *self, arena_t *arena, const char *path, const char *place);

void gather_mention(gather_t *self, mentions_t *mentions, const char *path);
