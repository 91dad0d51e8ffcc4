#include "worker/guardian/files/recent_results.h"

#include "common/base/fs.h"
#include "worker/files/cache_checks.h"
#include "worker/guardian/files/cache_access.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/xattr.h>
#include <unistd.h>

#define WORTH_KEEPING MIB

/* The owner's other tasks may have put anything at its path. An attribute could be an overlay's,
 * which says that the bytes are elsewhere. */
static bool is_that_file(int fd, const struct stat *read)
{
    struct stat status;

    return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
           status.st_nlink == 1 && status.st_size == read->st_size &&
           fs_nanoseconds(status.st_ctim) == fs_nanoseconds(read->st_ctim) &&
           flistxattr(fd, NULL, 0) == 0;
}

bool recent_results_add(guardian_t *guardian, const result_file_t *file, fault_t *fault)
{
    if (file->status->st_size < (off_t)WORTH_KEEPING)
        return true;

    int fd = openat(file->top, file->path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    bool keeps = fd >= 0 && is_that_file(fd, file->status);
    char *path = cache_access_path(guardian, &(cache_entry_t){.digest = file->digest});

    account_leave(&guardian->job.account);
    if (keeps && cache_access_link(fd, AT_FDCWD, path))
        VECTOR_PUSH(guardian->recent,
                    (recent_result_t){path, fs_nanoseconds(file->status->st_mtim)});
    else
        free(path);
    fs_close_quietly(fd);
    return account_enter(&guardian->job.account, fault);
}

static bool is_unused(const recent_result_t *result, struct stat *status)
{
    return stat(result->path, status) == 0 && fs_nanoseconds(status->st_mtim) == result->modified;
}

void recent_results_announce(guardian_t *guardian)
{
    const recent_results_t *all = &guardian->recent;
    uint64_t bytes = 0;
    struct stat status;

    for (size_t i = 0; i < all->count; i++) {
        if (!is_unused(&all->at[i], &status) || chmod(all->at[i].path, 0600) != 0)
            continue;
        cache_checks_note(guardian->cache, all->at[i].path);
        bytes += (uint64_t)status.st_size;
    }
    if (bytes > 0)
        cache_access_announce(guardian, bytes);
}

void recent_results_drop(guardian_t *guardian)
{
    recent_results_t *all = &guardian->recent;
    struct stat status;

    for (size_t i = 0; i < all->count; i++) {
        if (is_unused(&all->at[i], &status))
            unlink(all->at[i].path);
        free(all->at[i].path);
    }
    free(all->at);
    *all = (recent_results_t){0};
}
