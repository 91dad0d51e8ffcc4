#include "worker/guardian/sandbox/mounts.h"

#include "common/base/fs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/mount.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The C library has these calls only since version 2.36, so they are made by number. */

typedef struct {
    int fd;
    dev_t device;
} cover_t;

typedef struct {
    const account_t *account;
    VECTOR(cover_t) covers; /* the file systems that were made here, and may be written to */
    fault_t *fault;
} mounter_t;

static int tree_copy(int folder, const char *path, unsigned flags)
{
    return (int)syscall(SYS_open_tree, folder, path,
                        OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE | flags);
}

static bool tree_attach(int tree, int folder, const char *name)
{
    return syscall(SYS_move_mount, tree, "", folder, name,
                   MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) == 0;
}

static bool tree_seal(int tree, unsigned flags)
{
    struct mount_attr change = {.attr_set = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID};

    return syscall(SYS_mount_setattr, tree, "", AT_EMPTY_PATH | flags, &change, sizeof change) == 0;
}

static int tmpfs_make(void)
{
    int settings = (int)syscall(SYS_fsopen, "tmpfs", FSOPEN_CLOEXEC), tree = -1;

    if (settings >= 0 &&
        syscall(SYS_fsconfig, settings, FSCONFIG_SET_STRING, "mode", "755", 0) == 0 &&
        syscall(SYS_fsconfig, settings, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
        tree = (int)syscall(SYS_fsmount, settings, FSMOUNT_CLOEXEC, MOUNT_ATTR_NODEV);
    fs_close_quietly(settings);
    return tree;
}

static bool is_root(int folder)
{
    struct stat status, root;

    return fstat(folder, &status) == 0 && stat("/", &root) == 0 && status.st_dev == root.st_dev &&
           status.st_ino == root.st_ino;
}

/* Gives the empty folder that now hides it, or -1. */
static int folder_cover(mounter_t *self, int folder)
{
    int cover = tmpfs_make();
    struct stat status;

    if (cover < 0 || fstat(cover, &status) != 0 || !tree_attach(cover, folder, "") ||
        (is_root(folder) && (fchdir(cover) != 0 || chroot(".") != 0)))
        return -1;
    VECTOR_PUSH(self->covers, (cover_t){cover, status.st_dev});
    return cover;
}

static bool is_cover(const mounter_t *self, const struct stat *folder)
{
    for (size_t i = 0; i < self->covers.count; i++)
        if (self->covers.at[i].device == folder->st_dev)
            return true;
    return false;
}

static bool point_make(int folder, const char *name, bool is_folder)
{
    return (is_folder ? mkdirat(folder, name, 0755) : mknodat(folder, name, S_IFREG | 0644, 0)) ==
           0;
}

/* One that has gone meanwhile, or is closed even to the worker, is left out. */
static bool entry_mirror(int from, int to, const char *name)
{
    char target[PATH_MAX] = "";
    struct stat status;

    if (readlinkat(from, name, target, sizeof target - 1) > 0)
        return symlinkat(target, to, name) == 0;

    int tree = tree_copy(from, name, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT);

    return tree < 0 || fs_close(tree, fstat(tree, &status) != 0 ||
                                          (point_make(to, name, S_ISDIR(status.st_mode)) &&
                                           tree_attach(tree, to, name)));
}

static int folder_mirror(mounter_t *self, int folder, const struct stat *status, const char *but)
{
    struct dirent **names = NULL;
    int count = scandirat(folder, ".", &names, NULL, NULL);
    int cover = count < 0 ? -1 : folder_cover(self, folder);
    bool made = cover >= 0;

    for (int i = 0; i < count; i++) {
        const char *name = names[i]->d_name;

        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0 && strcmp(name, but) != 0)
            made = made && entry_mirror(folder, cover, name);
        free(names[i]);
    }
    free(names);
    if (made && self->account->foreign)
        made = fchownat(cover, ".", status->st_uid, status->st_gid, 0) == 0 &&
               fchmodat(cover, ".", status->st_mode & ACCESSPERMS, 0) == 0;
    return made ? cover : -1;
}

static int entry_open(int folder, const char *name, bool is_folder)
{
    int fd = openat(folder, name, O_PATH | O_CLOEXEC | (is_folder ? O_DIRECTORY : 0));
    struct stat status;

    if (fd < 0 || (fstat(fd, &status) == 0 && S_ISDIR(status.st_mode) == is_folder))
        return fd;
    close(fd);
    return -1;
}

/* Opens the name in the folder, and makes it if need be. The user chose the path, so the host's
 * folders are searched as the account; one that is closed to it loses nothing by being hidden. A
 * folder such as /tmp must stay writable, so there the name is really made. */
static int step_take(mounter_t *self, int folder, const char *name, bool is_folder)
{
    struct stat status;

    if (fstat(folder, &status) != 0 || !account_enter(self->account, self->fault))
        return -1;

    bool is_open = faccessat(folder, ".", X_OK, AT_EACCESS) == 0;
    bool is_temporary = (status.st_mode & S_ISVTX) && (status.st_mode & S_IWOTH);
    bool is_new = is_temporary && point_make(folder, name, is_folder);
    int next = entry_open(folder, name, is_folder);

    account_leave(self->account);
    if (next >= 0)
        return is_new && is_folder ? folder_cover(self, next) : next;
    if (is_cover(self, &status))
        unlinkat(folder, name, 0);
    else
        folder = is_open ? folder_mirror(self, folder, &status, name) : folder_cover(self, folder);
    return folder >= 0 && point_make(folder, name, is_folder) ? entry_open(folder, name, is_folder)
                                                              : -1;
}

static bool tree_place(mounter_t *self, int tree, const char *target)
{
    char *path = mem_string(target), *rest = NULL;
    struct stat status;
    int place = fstat(tree, &status) == 0 ? open("/", O_PATH | O_CLOEXEC) : -1;

    for (char *name = strtok_r(path, "/", &rest); name && place >= 0;) {
        char *next = strtok_r(NULL, "/", &rest);

        place = step_take(self, place, name, next || S_ISDIR(status.st_mode));
        name = next;
    }
    free(path);
    return place >= 0 && tree_attach(tree, place, "");
}

static bool folder_hide(mounter_t *self, const char *path)
{
    int folder = entry_open(AT_FDCWD, path, true);

    return folder < 0 || is_root(folder) || folder_cover(self, folder) >= 0;
}

static bool source_take(const mount_t *mount, int *tree, fault_t *fault)
{
    return mount->kind == MOUNT_EMPTY ||
           ((*tree = tree_copy(AT_FDCWD, mount->source, 0)) >= 0 &&
            (mount->kind != MOUNT_READ_ONLY || tree_seal(*tree, AT_RECURSIVE))) ||
           fault_set(fault, FAULT_FAILED, "cannot mount '%s': %m%s", mount->source,
                     errno == ENOSYS ? "; that needs Linux 5.12" : "");
}

bool mounts_apply(const mounts_t *all, const account_t *account, fault_t *fault)
{
    mounter_t self = {account, .fault = fault};
    int *trees = mem_zeroed((all->count + 1) * sizeof *trees);
    bool going = true;

    umask(022);
    for (size_t i = 0; going && i < all->count; i++)
        going = source_take(&all->at[i], &trees[i], fault);
    for (size_t i = 0; going && i < all->count; i++) {
        const mount_t *mount = &all->at[i];

        going = (mount->kind == MOUNT_EMPTY ? folder_hide(&self, mount->target)
                                            : tree_place(&self, trees[i], mount->target)) ||
                fault_set(fault, FAULT_FAILED, "cannot mount at '%s': %m", mount->target);
    }
    for (size_t i = 0; going && i < self.covers.count; i++)
        going = tree_seal(self.covers.at[i].fd, 0) ||
                fault_set(fault, FAULT_FAILED, "cannot make a mount read-only: %m");
    free(self.covers.at);
    free(trees);
    return going;
}
