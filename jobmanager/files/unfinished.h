/* Tells when a sender has given up, so that its bytes can go: the part of a file, or the files of
 * a job that was never submitted. For the main thread. */
#pragma once

#include "common/net/listener.h"
#include "jobmanager/core/core.h"
#include "jobmanager/files/file_store.h"

#include <bsd/sys/queue.h>

/* All zeroes is empty. */
typedef struct {
    void *by_path;
    LIST_HEAD(, claim) claims;
} unfinished_t;

void unfinished_free(unfinished_t *self);

/* What an earlier run of the manager has left. */
void unfinished_adopt_parts(unfinished_t *self);
void unfinished_adopt_folder(unfinished_t *self, const job_folder_t *folder);

/* `by_key`: its job may not exist yet. False if that job's earlier files have been dropped. */
bool unfinished_on_put(unfinished_t *self, const stored_name_t *name, bool by_key, peer_t peer);
void unfinished_on_complete(unfinished_t *self, const stored_name_t *name);

/* One of its files did not fit, so its job will not be submitted. */
void unfinished_on_refused(unfinished_t *self, const job_folder_t *folder);

/* Whether its job may yet be submitted. */
bool unfinished_has_folder(const unfinished_t *self, const job_folder_t *folder);

/* The manager itself was frozen for that long. */
void unfinished_extend(unfinished_t *self, int64_t by);

typedef struct {
    stored_names_t parts;
    stored_names_t salvaged; /* the output of lost attempts, which is kept as it is */
    job_folders_t folders;
} abandoned_t;

/* What is to be deleted now. */
abandoned_t unfinished_review(unfinished_t *self, core_t *core, listener_t *listener,
                              bool room_needed);
void abandoned_free(abandoned_t *self);
