/* A job as the manager has it, and what it is to become. */
#pragma once

#include "client/lib/attach/gather.h"
#include "client/lib/connection/items.h"

typedef struct {
    items_t job;
    const Pb__JobSpec *spec; /* as it was */
    manifest_t manifest;     /* likewise, once revision_enter has read it */
    draft_t draft;
    int home; /* the caller's directory, while it is in the job's; or -1 */
} revision_t;

/* It is closed even after a failure. */
bool revision_open(revision_t *self, jm_t *jm, jm_job_t job);

/* Goes to the directory that the job was submitted in, until it is closed. */
bool revision_enter(revision_t *self);
bool revision_close(revision_t *self);

/* The place of the folder that the manifest's paths count from. */
const char *revision_top(revision_t *self);

/* The manifest's entry for a gathered file, or NULL. */
const Pb__FileEntry *revision_entry(revision_t *self, const char *top, const gathered_t *item);
