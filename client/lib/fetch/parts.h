/* Files and links that have not got their names yet, or have been taken from them. Where it can, a
 * part has no name at all, and so goes when its process does. The rest lie in a hidden folder, one
 * on each filesystem, which the next fetch removes if this one dies. False leaves errno. */
#pragma once

#include "client/lib/fetch/target.h"

typedef struct {
    int fd;           /* of one that is open, or -1 */
    const char *path; /* of one that has a name, or NULL */
} part_t;

#define PART_NONE ((part_t){.fd = -1})

typedef struct {
    uint64_t device, mount;
    const char *parent; /* the folder that it is made in */
    const char *path;   /* NULL while there is none */
    int lock;
} hidden_folder_t;

typedef struct {
    target_t *target;
    arena_t arena;
    VECTOR(hidden_folder_t) hidden;
    uint64_t named;    /* how many names it has given out */
    unsigned nameless; /* how many descriptors those without take now */
    bool may_be_nameless;
} parts_t;

/* Removes what dead fetches left in the target. */
void parts_open(parts_t *self, target_t *target);
void parts_close(parts_t *self);

/* Removes hidden folders that are empty. */
void parts_tidy(parts_t *self);

/* These make one on the filesystem of `folder`. A file is open to write, until
 * part_written tells whether all of it was stored. */
bool part_make_file(parts_t *self, const char *folder, part_t *part);
bool part_written(part_t *part);
bool part_make_link(parts_t *self, const char *folder, const char *text, part_t *part);

/* Of the file or link at `path`, with its mode and time. */
bool part_make_copy(parts_t *self, const char *folder, const char *path, part_t *part);

/* A descriptor of a file, which part_written closes again; or -1. */
int part_open(const parts_t *self, part_t *part);

/* Gives it the name `path`, on any filesystem. Something in the way is EEXIST. */
bool part_place(parts_t *self, part_t *part, const char *path);

/* Takes what is at `path` from its name, and says where it is now; or NULL. A `part` takes its
 * place at the same instant, where the filesystem can do that. */
const char *parts_displace(parts_t *self, const char *path, part_t *part);

/* Does nothing to one that has been placed. */
void part_discard(parts_t *self, part_t *part);
