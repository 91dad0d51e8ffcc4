/* The files of the results that the worker holds: they stay in the cache, and are sent from there
 * when the manager says so. */
#pragma once

#include "worker/core/core.h"
#include "worker/files/cache.h"
#include "worker/net/uploads.h"

typedef struct held_files held_files_t;

/* Copies are uploads too, so they take exec ids. */
held_files_t *held_files_new(worker_core_t *core, cache_t *cache, uploads_t *uploads,
                             uint64_t *last_exec_id);
void held_files_destroy(held_files_t **self);

/* Moves a whole spool file into the cache, and tells the core. */
bool held_files_adopt(held_files_t *self, const upload_source_t *source, Pb__Stream stream,
                      file_extent_t extent, const char *path);

void held_files_obey(held_files_t *self, const worker_action_t *action);

/* An upload has ended. False if it was no copy of a held file. */
bool held_files_on_uploaded(held_files_t *self, uint64_t exec_id, const char *failure);
