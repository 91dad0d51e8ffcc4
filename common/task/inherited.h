/* The result files of the jobs that a task comes after, which it finds in its scratch folder. */
#pragma once

#include "common/files/file_copy.h"
#include "common/task/layout.h"

/* A cache entry of results is, for each task that has any, this and then its FILES stream. It is
 * made and read on one machine. */
typedef struct {
    uint32_t task;
    uint32_t attempt; /* unless 0, the stream does not follow, and is a cache entry of its own */
    uint64_t size;
} cache_entry_header_t;

typedef struct {
    const cache_entry_t *cache_entry;
    uint64_t size;
} inherited_stream_t;

typedef struct {
    layout_item_t item;
    uint32_t task;
} inherited_file_t;

/* All zeroes is empty. */
typedef struct {
    arena_t arena;
    VECTOR(inherited_file_t) files;
    VECTOR(inherited_stream_t) unread; /* the streams that are cache entries of their own */
} inherited_t;

/* Whether the entry's bytes, at its offset there, have its digest. */
bool file_source_holds(const file_source_t *source, const Pb__FileEntry *entry);

/* These list and check the files in a cache entry of results, which is kept by its pointer, or in a
 * stream that it names. A FAULT_INPUT means that they are too many, and any other that it is
 * damaged. */
bool inherited_read(inherited_t *self, const file_source_t *source,
                    const cache_entry_t *cache_entry, fault_t *fault);
bool inherited_read_stream(inherited_t *self, const file_source_t *source,
                           const inherited_stream_t *stream, fault_t *fault);
bool inherited_refuse_damaged(const cache_entry_t *cache_entry, fault_t *fault);
void inherited_free(inherited_t *self);

/* Gives each file of both its place for a task whose directory is `work`.
 * What their tasks removed is listed too, for layout_merge.
 * The list is to free(); what it points to is in `own` or `shared`. */
layout_t inherited_layout(inherited_t *own, const inherited_t *shared, const char *work);
