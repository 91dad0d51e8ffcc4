#include "worker/guardian/sandbox/temp_folders.h"

#include "common/base/fs.h"
#include "common/files/file_path.h"
#include "worker/guardian/files/scratch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <unistd.h>

#define TEMP_MODE 01777
#define GROUP_TRIES 100

static const char *const TARGETS[] = {"/tmp", "/var/tmp", "/dev/shm"};

typedef VECTOR(char *) names_t;

static int folder_open(const char *path)
{
    return open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static bool folder_make(const char *path)
{
    return (mkdir(path, 0700) == 0 || errno == EEXIST) && chmod(path, TEMP_MODE) == 0;
}

/* The last member to leave removes it, perhaps just as this one comes. */
static bool group_join(temp_folders_t *self)
{
    struct stat status = {0};

    for (int tries = 0; tries < GROUP_TRIES; tries++) {
        if (mkdir(self->group, 0700) != 0 && errno != EEXIST)
            return false;
        self->group_lock = folder_open(self->group);
        if (fstat(self->group_lock, &status) == 0 && status.st_uid == geteuid() &&
            flock(self->group_lock, LOCK_SH) == 0 && fstat(self->group_lock, &status) == 0 &&
            status.st_nlink > 0)
            return true;
        fs_close_quietly(self->group_lock);
        self->group_lock = -1;
    }
    errno = EEXIST;
    return false;
}

static void folder_remove(const temp_folders_t *self, const char *path)
{
    int fd = folder_open(path);

    if (fd >= 0 && self->account->foreign)
        (void)!fchown(fd, self->account->uid, self->account->gid);
    scratch_top_remove(path, fd, self->account);
    fs_close_quietly(fd);
}

static void group_leave(const temp_folders_t *self)
{
    struct stat status;

    flock(self->group_lock, LOCK_UN);
    if (flock(self->group_lock, LOCK_EX | LOCK_NB) == 0 && fstat(self->group_lock, &status) == 0 &&
        status.st_nlink > 0) {
        folder_remove(self, self->at[TEMP_SHM].source);
        rmdir(self->group);
    }
    close(self->group_lock);
}

temp_folders_t *temp_folders_new(const char *top, const char *group, const account_t *account,
                                 fault_t *fault)
{
    temp_folders_t *self = mem_zeroed(sizeof *self);

    *self = (temp_folders_t){.account = account, .group_lock = -1};
    if (group)
        self->group = arena_format(&self->arena, "%s/%s", TARGETS[TEMP_SHM], group);

    bool made = !group || group_join(self);

    for (size_t i = 0; i < TEMP_COUNT; i++) {
        const char *parent = i == TEMP_SHM && group ? self->group : top;
        temp_folder_t *folder = &self->at[i];

        *folder = (temp_folder_t){arena_format(&self->arena, "%s/%zu", parent, i), .fd = -1};
        made = made && folder_make(folder->source) &&
               (i == TEMP_SHM || (folder->fd = folder_open(folder->source)) >= 0);
    }
    if (!made) {
        fault_record(fault, FAULT_FAILED, "the worker cannot make a task's temporary folders: %m");
        temp_folders_destroy(&self);
    }
    return self;
}

void temp_folders_destroy(temp_folders_t **self_at)
{
    temp_folders_t *self = *self_at;

    if (!self)
        return;
    for (size_t i = 0; i < TEMP_COUNT; i++) {
        if (i != TEMP_SHM || !self->group)
            folder_remove(self, self->at[i].source);
        fs_close_quietly(self->at[i].fd);
        free(self->at[i].kept.at);
    }
    if (self->group && self->group_lock >= 0)
        group_leave(self);
    arena_clear(&self->arena);
    free(self);
    *self_at = NULL;
}

void temp_folders_plan(const temp_folders_t *self, mounts_t *mounts)
{
    for (size_t i = 0; i < TEMP_COUNT; i++)
        VECTOR_PUSH(*mounts, (mount_t){MOUNT_AS_IT_IS, self->at[i].source, TARGETS[i]});
}

int temp_folders_mount_memory(const temp_folders_t *self, fault_t *fault)
{
    const char *path = self->at[TEMP_SHM].source;
    bool mounted = self->group || mount("jobmanager", path, "tmpfs", MS_NOSUID | MS_NODEV, "") == 0;
    int fd = mounted ? folder_open(path) : -1;

    if (fd < 0)
        fault_record(fault, FAULT_FAILED, "cannot mount a /dev/shm: %m");
    return fd;
}

static bool is_kept(const temp_folder_t *folder, const char *name)
{
    for (size_t i = 0; i < folder->kept.count; i++)
        if (strcmp(folder->kept.at[i], name) == 0)
            return true;
    return strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
}

static bool is_untouched(const temp_folder_t *folder)
{
    struct stat status;

    return folder->fd < 0 || (fstat(folder->fd, &status) == 0 && status.st_nlink > 0 &&
                              fs_nanoseconds(status.st_mtim) == folder->modified &&
                              (status.st_mode & ALLPERMS) == TEMP_MODE);
}

/* Its time is put in the past, so that any change shows, however soon it comes. */
static void folder_stamp(temp_folder_t *folder)
{
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = time(NULL) - 2}};

    folder->modified = futimens(folder->fd, times) == 0 ? fs_nanoseconds(times[1]) : -1;
}

static names_t new_names(const temp_folder_t *folder, arena_t *arena)
{
    struct dirent **entries = NULL;
    int count = scandirat(folder->fd, ".", &entries, NULL, NULL);
    names_t names = {0};

    for (int i = 0; i < count; i++) {
        if (!is_kept(folder, entries[i]->d_name))
            VECTOR_PUSH(names, arena_string(arena, entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    return names;
}

void temp_folders_keep(temp_folders_t *self)
{
    for (temp_folder_t *folder = self->at; folder < self->at + TEMP_COUNT; folder++) {
        if (is_untouched(folder))
            continue;
        folder_stamp(folder);

        names_t names = new_names(folder, &self->arena);

        for (size_t i = 0; i < names.count; i++)
            VECTOR_PUSH(folder->kept, names.at[i]);
        free(names.at);
    }
}

void temp_folders_start(temp_folders_t *self, int memory)
{
    if (!self->group)
        self->at[TEMP_SHM].fd = fcntl(memory, F_DUPFD_CLOEXEC, 0);
    temp_folders_keep(self);
    for (size_t i = 0; i < TEMP_COUNT; i++)
        self->at[i].mount_points = self->at[i].kept.count;
}

/* As the account, whose other tasks could swap a folder for a link at any time. */
static bool names_remove(const temp_folders_t *self, const temp_folder_t *folder,
                         const names_t *names)
{
    fault_t ignored;
    bool removed = fchdir(folder->fd) == 0 && account_enter(self->account, &ignored);

    for (size_t i = 0; removed && i < names->count; i++)
        removed = fs_remove_tree(names->at[i]);
    account_leave(self->account);
    return chdir("/") == 0 && removed;
}

static bool folder_empty(const temp_folders_t *self, temp_folder_t *folder)
{
    if (folder->kept.count == folder->mount_points && is_untouched(folder))
        return true;
    folder->kept.count = folder->mount_points;

    arena_t arena = {0};
    names_t names = new_names(folder, &arena);
    bool emptied = names.count == 0 || names_remove(self, folder, &names);

    free(names.at);
    arena_clear(&arena);
    folder_stamp(folder);
    return emptied && is_untouched(folder);
}

bool temp_folders_empty(temp_folders_t *self)
{
    bool emptied = !self->group;

    for (size_t i = 0; emptied && i < TEMP_COUNT; i++)
        emptied = folder_empty(self, &self->at[i]);
    return emptied;
}

static bool is_empty_folder(int parent, const char *name)
{
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    int count = 0;

    if (!folder)
        return false;
    while (count <= 2 && readdir(folder))
        count++;
    closedir(folder);
    return count <= 2;
}

/* Libraries remember the folders and the shared memory that they made, and fail if those go. An
 * empty folder holds nothing of the task's, so it stays. */
static temp_leavings_t folder_tidy(const temp_folders_t *self, temp_folder_t *folder)
{
    arena_t arena = {0};
    names_t names = new_names(folder, &arena), files = {0};
    bool has_state = folder == &self->at[TEMP_SHM] && names.count > 0;
    struct stat status;

    for (size_t i = 0; !has_state && i < names.count; i++)
        if (fstatat(folder->fd, names.at[i], &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            (S_ISREG(status.st_mode) || S_ISLNK(status.st_mode)))
            VECTOR_PUSH(files, names.at[i]);
        else
            has_state = !is_empty_folder(folder->fd, names.at[i]);
    has_state = has_state || (files.count > 0 && !names_remove(self, folder, &files));
    if (!has_state && files.count == names.count)
        folder_stamp(folder);
    free(files.at);
    free(names.at);
    arena_clear(&arena);
    return has_state ? TEMP_LEFT_STATE : files.count > 0 ? TEMP_LEFT_FILES : TEMP_LEFT_NOTHING;
}

temp_leavings_t temp_folders_tidy(temp_folders_t *self)
{
    temp_leavings_t most = TEMP_LEFT_NOTHING;

    for (size_t i = 0; i < TEMP_COUNT; i++) {
        temp_leavings_t left =
            is_untouched(&self->at[i]) ? TEMP_LEFT_NOTHING : folder_tidy(self, &self->at[i]);

        most = MAX(most, left);
    }
    return most;
}

bool temp_folders_cover(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(TARGETS); i++)
        if (file_path_within(TARGETS[i], path))
            return true;
    return false;
}
