/* How a later fetch knows a file for a result, and whose. A file carries its mark in an extended
 * attribute. Those of links, and of files that cannot, are kept in home_marks_folder. */
#pragma once

#include "common/files/digest.h"

#include <sys/stat.h>

enum {
    MARK_FAILED = 1,      /* its task failed */
    MARK_ORIGINAL = 2,    /* the user had these bytes before any task gave them */
    MARK_REPLACED = 4,    /* the name was taken before its job gave it */
    MARK_BY_SIZE = 8,     /* from version 0.1, which had another digest: its size is as it was */
    MARK_CARRIED_ON = 16, /* its task started with another task's result at that name */
};

/* Small enough for the inode on ext4. */
typedef struct {
    digest_t digest;
    uint64_t job;
    int64_t submitted; /* to order the jobs of different clusters */
    uint32_t task;
    uint32_t given; /* mark_abridge of what its task found at that name */
    uint32_t name;  /* a copy under another name is the user's own */
    uint16_t cluster;
    uint16_t flags;
} mark_t;

uint32_t mark_abridge(const digest_t *digest);

/* For a file that is to be at `path`. It must be readable and writable. */
bool mark_attach(int fd, const char *path, mark_t mark);

/* For anything that is to be at `path`, and has its final time. */
bool mark_record(const struct stat *status, const char *path, mark_t mark);

/* Whether it has a mark. The file may have changed since: the digest tells. */
bool mark_find(const char *path, const struct stat *status, mark_t *mark);
