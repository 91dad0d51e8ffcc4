/* The folder that result files come home to. A path counts from it, unless it is absolute. These
 * functions follow links on the way, so a path goes through target_reach first. False leaves errno.
 */
#pragma once

#include "client/lib/attach/marks.h"
#include "common/base/arena.h"
#include "common/files/digest.h"
#include "proto/files.pb-c.h"

#include <sys/stat.h>

/* What a file, link or folder holds, to compare by. */
typedef struct {
    Pb__FileEntry__Kind kind;
    uint64_t size;
    digest_t digest; /* as result_identity gives it */
} content_t;

typedef struct {
    char *path;
    ino_t inode;
    mode_t mode;
} unlocked_t;

typedef struct {
    int fd;
    char *root; /* its real path */
    VECTOR(unlocked_t) unlocked;
} target_t;

bool target_open(target_t *self, const char *folder);
void target_close(target_t *self);

char *target_absolute(const target_t *self, arena_t *arena, const char *path);

/* Where `path` leads in the end; NULL if nowhere. */
char *target_real(const target_t *self, arena_t *arena, const char *path);

/* Does not follow a link at the end. */
bool target_stat(const target_t *self, const char *path, struct stat *status);
bool target_leads_to_folder(const target_t *self, const char *path);

/* As mark_find. */
bool mark_read(const target_t *self, const char *path, const struct stat *status, mark_t *mark);

typedef bool link_test_t(void *context, const char *path, const struct stat *status);

/* Whether all on the way to `path` is missing, a folder, or a link to one that passes the test,
 * which may be NULL. Unlocks those folders. */
bool target_reach(target_t *self, const char *path, link_test_t *is_followed, void *context);

/* Lets a read-only folder of the user's own be written in, until target_relock. */
void target_unlock(target_t *self, const char *folder);
void target_relock(target_t *self);

/* Opens a file to read, even one of the user's own whose mode forbids it. Else -1. */
int target_open_file(const target_t *self, const char *path, const struct stat *status);

/* Whether the file's bytes, or the link's target, have that digest. */
bool target_holds(const target_t *self, const char *path, const struct stat *status,
                  const digest_t *digest);
bool target_matches(const target_t *self, const char *path, const struct stat *status,
                    const content_t *content);

/* These make the folders on the way. Something in the way is EEXIST. */
bool target_make_way(const target_t *self, const char *path);
bool target_make_folder(const target_t *self, const char *path);
bool target_move(target_t *self, const char *from, const char *to);

/* These do nothing where the filesystem, or another user's file, does not allow it. */
bool target_set_time(const target_t *self, const char *path, int64_t modified);
bool target_set_folder_mode(const target_t *self, const char *path, uint32_t mode);
bool target_stamp_file(int fd, uint32_t mode, int64_t modified);

/* Removes the folders on the way to `path`, for as long as they are empty. */
void target_prune(const target_t *self, const char *path);
