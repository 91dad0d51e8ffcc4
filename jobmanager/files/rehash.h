/* Gives files that version 0.1.0 stored their digests of today. Each step may be repeated after a
 * crash. Bytes that do not match their old digest keep it, so their readers find them damaged. */
#pragma once

#include "jobmanager/files/names.h"

/* Starts as all zeroes. */
typedef struct {
    int error; /* the first errno that was no file's damage */
    void *known, *kept;
    job_folder_t folder;
} rehash_t;

void rehash_free(rehash_t *self);

/* Says whose files the next calls mean. */
void rehash_begin_job(rehash_t *self, const job_folder_t *folder);

/* These link the blob under its new name, and replace `digest` with that. */
void rehash_blob(rehash_t *self, uint8_t *digest);
void rehash_manifest(rehash_t *self, uint8_t *digest);

/* A FILES stream that rides in its row, in place. */
void rehash_inline_files(rehash_t *self, uint8_t *stream, size_t size);

/* Gives the stored stream its trailer. */
void rehash_stream(rehash_t *self, uint32_t task, uint32_t attempt, Pb__Stream stream,
                   uint64_t size);

/* Lists the files that none of those calls has needed, and syncs all. False with errno. */
bool rehash_finish(rehash_t *self);

/* Once the new digests are committed. Does nothing without such a list. */
void rehash_remove_obsolete(void);
