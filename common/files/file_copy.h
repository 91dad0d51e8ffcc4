/* Makes attached files on disk, on a worker or for `jm replay`. False leaves the cause in errno. */
#pragma once

#include "proto/files.pb-c.h"

#include <stdbool.h>

#define FOLDER_MODE_PLAIN 0755 /* for one that is only on the way to something */

typedef struct {
    int fd;
    uint64_t offset;
    bool (*go_on)(void *context); /* asked during a long copy, unless NULL; false is ECANCELED */
    void *context;
    bool checked; /* its bytes are known to be right */
} file_source_t;

/* Appends to `fd`, sharing blocks where the file system can. A short source is ENODATA. */
bool file_copy(int fd, const file_source_t *source, uint64_t size);

/* Gives a file that has its bytes the entry's mode and time. */
bool file_copy_attributes(int fd, const Pb__FileEntry *entry);

/* Makes the entry under the folder `top`, where its own folder must be already. */
bool file_copy_entry(int top, const Pb__FileEntry *entry, const file_source_t *source);
