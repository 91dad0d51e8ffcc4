/* What a task's --checkpoint paths name, as it is on disk at one moment. */
#pragma once

#include "worker/guardian/checkpoint/rhythm.h"
#include "worker/guardian/sandbox/account.h"

#include <sys/stat.h>

typedef enum {
    WRITER_NONE,
    WRITER_APPENDS,
    WRITER_REWRITES,
} writer_t;

typedef struct {
    char *path; /* from the task's directory */
    struct stat status;
    writer_t writer;
} set_file_t;

/* All zeroes is empty. */
typedef struct {
    arena_t arena;
    VECTOR(set_file_t) files; /* in order of path, with the folders on their way */
    uint64_t mark;            /* which any write changes; 0 if there are only folders */
    uint64_t size;
} file_set_t;

/* Called as the task's account. `paths` end with a NULL, and count from the folder `work`. */
bool file_set_list(file_set_t *self, int work, char *const *paths, fault_t *fault);
void file_set_free(file_set_t *self);

/* Whether the paths would name that one, if it were there. */
bool file_set_covers(char *const *paths, const char *path);

/* Once the files' writers are known. */
sight_t file_set_sight(const file_set_t *self);
