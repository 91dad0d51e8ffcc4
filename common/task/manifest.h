/* A job's attached files, and the words by which a task names them. No I/O. */
#pragma once

#include "common/base/fault.h"
#include "common/base/limits.h"
#include "common/base/wire.h"
#include "common/task/cache_entry.h"
#include "proto/files.pb-c.h"

#define ATTACHED_FILES_LIMIT 500000U
#define MANIFEST_LIMIT (96 * MIB)
#define MANIFEST_NONE SIZE_MAX

typedef VECTOR(size_t) indexes_t;

typedef struct {
    arena_t arena;
    Pb__FileEntry *const *entries;
    size_t count;
    cache_entry_t *blobs;
    Pb__BlobPatch *const *patches;
    size_t patch_count;
    const char *work;
    indexes_t common; /* the entries that every task gets, in order */
} manifest_t;

/* `self` starts as all zeroes, and is freed even after a failure. What it accepts is safe to lay
 * out in order: each path is plain, and lies in a folder that came before it. */
bool manifest_decode(manifest_t *self, const void *bytes, size_t size, fault_t *fault);

/* That of a job with no attachments: one empty folder. */
void manifest_init_bare(manifest_t *self);
void manifest_free(manifest_t *self);

size_t manifest_find(const manifest_t *self, const char *path);

typedef struct {
    const Pb__JobSpec *spec;
    uint32_t task; /* 0 for what is the same in every task */
    const uint8_t *item;
    size_t item_size;
} task_name_t;

typedef bool word_visitor_t(void *context, const char *word);

/* Visits the task's words that could be relative paths, until one visit fails. */
bool manifest_each_word(arena_t *arena, const task_name_t *task, word_visitor_t *visit,
                        void *context);
