/* Files and folders. Functions without a fault_t leave the cause in errno. */
#pragma once

#include "common/base/fault.h"
#include "common/base/limits.h"

#include <stdint.h>
#include <sys/types.h>
#include <time.h>

#define NANOSECONDS 1000000000L

/* Wraps round for a time that is centuries away. */
static inline int64_t fs_nanoseconds(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * NANOSECONDS + (uint64_t)time.tv_nsec);
}

static inline struct timespec fs_timespec(int64_t nanoseconds)
{
    int64_t fraction = nanoseconds % NANOSECONDS;

    return (struct timespec){nanoseconds / NANOSECONDS - (fraction < 0),
                             fraction < 0 ? fraction + NANOSECONDS : fraction};
}

/* Takes -1, and leaves errno as it was. */
void fs_close_quietly(int fd);

/* Like mkdir -p; each folder that it makes gets `mode`. */
bool fs_make_folders(const char *path, mode_t mode, fault_t *fault);

/* Is `succeeded`, with errno as it was, unless the close fails: what was written may then be lost.
 */
bool fs_close(int fd, bool succeeded);

bool fs_write_all(int fd, const void *data, size_t size);

/* Exactly `size` bytes; a file that ends before them is ENODATA. */
bool fs_read_at(int fd, void *buffer, size_t size, uint64_t offset);

/* Reads a whole file of at most `limit` bytes, and puts a NUL after its end. */
bool fs_read_file(const char *path, size_t limit, bytes_t *out, fault_t *fault);

/* The file appears whole and synced, or not at all. */
bool fs_replace_file(const char *path, const void *data, size_t size, mode_t mode, fault_t *fault);

#define FS_PASSING_SIZE (96 * MIB) /* a smaller file stays in memory */

/* For a large file that is passing through, after reading or writing bytes `from` to `to`: starts
 * writing them back, and lets go of those well behind. Its pages are then reused, and do not push
 * everything else out of memory. */
void fs_pass_through(int fd, uint64_t from, uint64_t to);

bool fs_sync_folder(const char *path);

/* All of the filesystem that it is on. */
bool fs_sync_disk(const char *path);

/* Like rm -rf: follows no link, and a missing path is success. */
bool fs_remove_tree(const char *path);

/* Takes an flock on `path`, making the file if need be. Returns the descriptor that holds it, or
 * -1; without `wait`, errno is EWOULDBLOCK when another process has it. */
int fs_lock(const char *path, bool wait);
