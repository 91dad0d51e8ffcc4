/* One save on the worker's disk: what the task has made, changed or removed among its checkpoint's
 * paths, as a stream of result files. */
#pragma once

#include "common/files/chunks.h"
#include "common/task/checkpoint.h"
#include "common/task/inherited.h"
#include "worker/guardian/checkpoint/file_set.h"
#include "worker/guardian/checkpoint/set_place.h"

typedef struct {
    save_t id;
    int fd;
    char *spooled;   /* its path, until workerd has taken it */
    digest_t digest; /* of one that was made here */
    inherited_t contents;
    chunks_t chunks; /* once a patch has needed them */
    unsigned chunk_bits;
} save_file_t;

/* In the spool. NULL also if a file shrank while it was read. */
save_file_t *save_file_make(const set_place_t *place, const file_set_t *set, save_t id,
                            fault_t *fault);

/* This may wait for the cache, as cache_access.h says. */
save_file_t *save_file_fetch(const set_place_t *place, save_t id, fault_t *fault);
void save_file_destroy(save_file_t **self);

/* Puts its files in the task's directory as if the task had just written them. One that has only
 * grown since is left, if `keeps_longer`. */
bool save_file_unpack(const save_file_t *self, const set_place_t *place, bool keeps_longer,
                      fault_t *fault);

/* NULL if it has no file of that path, or `self` is NULL. */
const Pb__FileEntry *save_file_find(const save_file_t *self, const char *path);

/* Whether the task's file still begins with the bytes of that entry. Called as its account. */
bool saved_entry_is_prefix(const Pb__FileEntry *entry, int work);

/* Whether they hold the same, the files' times aside. */
bool save_files_agree(const save_file_t *one, const save_file_t *other);
