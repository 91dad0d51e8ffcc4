/* An attempt's FILES stream, as proto/files.proto describes it, and where its files belong. */
#pragma once

#include "common/base/fault.h"
#include "common/base/wire.h"
#include "common/files/digest.h"
#include "proto/files.pb-c.h"

#include <limits.h>
#include <sys/stat.h>

#define RESULT_ENTRY_LIMIT (4 * PATH_MAX)

typedef struct {
    bytes_t pending;
    bool (*drain)(void *context, const bytes_t *bytes, fault_t *fault); /* takes them all */
    void *context;
    const char *work; /* the task's directory, from the top */
    int root;      /* the task's root folder if it has other mounts than this process, or else -1 */
    int64_t began; /* when the task did, by the clock that stamps files; 0 if unknown */
    digest_t latest; /* of the last file that it added */
} results_writer_t;

/* Adds what is at `path` under the folder `top`, unless it is a socket, pipe or device, or is gone.
 * `given` is what the task found there, or NULL. */
bool results_write(results_writer_t *self, int top, const char *path, const struct stat *status,
                   const Pb__FileEntry *given, fault_t *fault);

/* Says that the task removed what it was given. */
bool results_write_removal(results_writer_t *self, const Pb__FileEntry *given, fault_t *fault);
bool results_flush_pending(results_writer_t *self, fault_t *fault);

/* Says that errno keeps `path` from being a result. Is false. */
bool result_refuse_unread(const char *path, fault_t *fault);

/* NULL if it is malformed, or is followed by more than `left` bytes. */
Pb__FileEntry *result_entry_decode(arena_t *arena, const void *bytes, size_t size, uint64_t left);

/* The digest of a file's bytes or of a link's target. For other kinds it is all zeroes. */
digest_t result_identity(const Pb__FileEntry *entry);

/* Its bytes and their digest. */
uint64_t result_body_size(const Pb__FileEntry *entry);

/* Where it goes if it cannot have its own path: in `folder`, which is named after its task. Each
 * `choice` from 1 gives another place. */
char *result_aside_path(arena_t *arena, uint64_t job, const char *folder, unsigned choice,
                        const char *path, bool outside);

/* Where what it replaces or removes is kept. */
char *result_replaced_path(arena_t *arena, uint64_t job, unsigned choice, const char *path,
                           bool outside);
