#include "worker/guardian/sandbox/task_usage.h"

#include "common/base/kernel_file.h"
#include "common/base/process_tree.h"
#include "worker/guardian/files/scratch.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEPTH_LIMIT 256

typedef VECTOR(ino_t) inodes_t;

static DIR *folder_open(int parent, const char *name)
{
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

    return fd < 0 ? NULL : fdopendir(fd);
}

static uint64_t room_of(const struct stat *status)
{
    return (uint64_t)status->st_blocks * 512 /
           (S_ISDIR(status->st_mode) ? 1 : MAX(status->st_nlink, 1));
}

/* By descriptors, since some of these folders have no path outside the task's namespace. */
static uint64_t tree_size(int parent, const char *name, unsigned depth) // NOLINT(misc-no-recursion)
{
    DIR *folder = depth < DEPTH_LIMIT ? folder_open(parent, name) : NULL;
    uint64_t size = 0;
    struct stat status;

    if (!folder)
        return 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0 ||
            fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        size += room_of(&status);
        if (S_ISDIR(status.st_mode))
            size += tree_size(dirfd(folder), entry->d_name, depth + 1);
    }
    closedir(folder);
    return size;
}

static bool inode_is_new(inodes_t *seen, ino_t inode)
{
    for (size_t i = 0; i < seen->count; i++)
        if (seen->at[i] == inode)
            return false;
    VECTOR_PUSH(*seen, inode);
    return true;
}

/* Such as those of tmpfile(3). */
static uint64_t nameless_size(const char *descriptors, dev_t disk, inodes_t *seen)
{
    DIR *folder = opendir(descriptors);
    uint64_t size = 0;
    struct stat status;

    if (!folder)
        return 0;
    for (const struct dirent *fd; (fd = readdir(folder));)
        if (fstatat(dirfd(folder), fd->d_name, &status, 0) == 0 && status.st_nlink == 0 &&
            status.st_dev == disk && inode_is_new(seen, status.st_ino))
            size += room_of(&status);
    closedir(folder);
    return size;
}

/* Its share of pages that several processes have, so that a fork does not count them twice. */
static uint64_t pages_size(arena_t *arena, const char *process, const char *kind)
{
    const char *number = kernel_text_line(kernel_file_read(arena, process, "smaps_rollup"), kind);

    return number ? strtoull(number, NULL, 10) * KIB : 0;
}

/* As the account, since root may lack the capability to look into another's processes. */
static task_usage_t processes_measure(const guardian_t *guardian, bool files, bool memory)
{
    pids_t all = process_tree_list(getpid());
    task_usage_t usage = {0};
    inodes_t seen = {0};
    arena_t arena = {0};
    struct stat disk;
    fault_t ignored;
    bool entered =
        stat(guardian->scratch, &disk) == 0 && account_enter(&guardian->job.account, &ignored);

    for (size_t i = 1; entered && i < all.count; i++) {
        const char *process = arena_format(&arena, "/proc/%d", all.at[i]);

        if (files)
            usage.files +=
                nameless_size(arena_format(&arena, "%s/fd", process), disk.st_dev, &seen);
        if (memory)
            usage.memory += pages_size(&arena, process, "Pss_Anon:");
    }
    account_leave(&guardian->job.account);
    arena_clear(&arena);
    free(seen.at);
    free(all.at);
    return usage;
}

task_usage_t task_usage_measure(const guardian_t *guardian, bool files, bool memory)
{
    const temp_folders_t *temp = guardian->sandbox.temp;
    task_usage_t usage = processes_measure(guardian, files, memory);
    uint64_t shared_memory = temp ? tree_size(temp->at[TEMP_SHM].fd, ".", 0) : 0;

    usage.memory += memory ? shared_memory : 0;
    if (temp && temp->group)
        usage.group = tree_size(AT_FDCWD, temp->at[TEMP_SHM].source, 0);
    if (!files)
        return usage;
    if (temp)
        usage.files += shared_memory + tree_size(temp->at[TEMP_TMP].fd, ".", 0) +
                       tree_size(temp->at[TEMP_VAR_TMP].fd, ".", 0);
    if (guardian->job.spec->shipped && guardian->kept[0])
        usage.files += tree_size(scratch_own_top(guardian->kept[0]), ".", 0);
    if (guardian->job.account.is_private)
        usage.home = tree_size(AT_FDCWD, guardian->job.account.home, 0);
    return usage;
}
