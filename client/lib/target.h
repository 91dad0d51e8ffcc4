/* The folder that result files come home to. A path in it is plain, and is never followed through
 * a link. A file is first written as the draft, and so appears whole. False leaves errno. */
#pragma once

#include "common/digest.h"
#include "proto/files.pb-c.h"

/* What a file, link or folder holds, to compare by. */
typedef struct {
    Pb__FileEntry__Kind kind;
    uint64_t size;
    digest_t digest; /* of a file's bytes, or of a link's target */
} content_t;

typedef struct {
    int fd;
    char draft[32]; /* a name in the folder */
} target_t;

typedef enum {
    TARGET_FREE,
    TARGET_SAME,
    TARGET_TAKEN, /* by something else, or a file or link is on the way to it */
} target_state_t;

bool target_open(target_t *self, const char *folder);
void target_close(target_t *self);

target_state_t target_look(const target_t *self, const char *path, const content_t *content);

/* These make the folders on the way. Without `replace`, something in the way is EEXIST. */
bool target_move(const target_t *self, const char *from, const char *to, bool replace);
bool target_make_folder(const target_t *self, const char *path);

/* Of a file or link. */
void target_remove(const target_t *self, const char *path);

/* Removes the folders on the way to `path`, for as long as they are empty. */
void target_prune(const target_t *self, const char *path);

/* Each replaces the draft. The first gives a descriptor to write it by, or -1. */
int target_draft_file(const target_t *self, uint32_t mode);
bool target_draft_link(const target_t *self, const char *text);
bool target_draft_copy(const target_t *self, const char *path);

/* Kept with a file that a failed task gave, in an extended attribute. */
typedef struct {
    uint64_t job, task, size;
    digest_t digest;
} failure_mark_t;

/* False for a link, or on a filesystem that keeps no such attributes. */
bool target_mark(const target_t *self, const char *path, const failure_mark_t *mark);
void target_unmark(const target_t *self, const char *path);

/* Whether it has a mark, and is still as it was then. */
bool target_is_marked(const target_t *self, const char *path, failure_mark_t *mark);

bool target_sync(const target_t *self, const char *path);
