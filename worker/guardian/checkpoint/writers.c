#include "worker/guardian/checkpoint/writers.h"

#include "common/base/clock.h"
#include "common/base/kernel_file.h"
#include "common/base/process_tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FREEZE_WAIT SECOND
#define FREEZE_PAUSE (MILLISECOND / 2)

/* `device` is NULL where the kernel may name an overlay's layer. */
static void writer_note(file_set_t *set, const dev_t *device, ino_t inode, writer_t writer)
{
    for (size_t i = 0; i < set->files.count; i++) {
        set_file_t *file = &set->files.at[i];

        if (file->status.st_ino == inode && (!device || file->status.st_dev == *device) &&
            S_ISREG(file->status.st_mode))
            file->writer = MAX(file->writer, writer);
    }
}

static writer_t descriptor_writer(arena_t *arena, pid_t pid, const char *name)
{
    const char *info = kernel_file_read(arena, arena_format(arena, "/proc/%d/fdinfo", pid), name);
    const char *line = strstr(info, "flags:");
    unsigned long flags = line ? strtoul(line + strlen("flags:"), NULL, 8) : O_RDONLY;

    return (flags & O_ACCMODE) == O_RDONLY ? WRITER_NONE
           : flags & O_APPEND              ? WRITER_APPENDS
                                           : WRITER_REWRITES;
}

/* The mode of a descriptor's link says whether it can write. */
static void descriptors_scan(file_set_t *set, arena_t *arena, pid_t pid)
{
    DIR *all = opendir(arena_format(arena, "/proc/%d/fd", pid));
    struct stat status;

    for (const struct dirent *fd; all && (fd = readdir(all));)
        if (fstatat(dirfd(all), fd->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            status.st_mode & S_IWUSR && fstatat(dirfd(all), fd->d_name, &status, 0) == 0 &&
            S_ISREG(status.st_mode))
            writer_note(set, &status.st_dev, status.st_ino,
                        descriptor_writer(arena, pid, fd->d_name));
    if (all)
        closedir(all);
}

/* A shared mapping outlasts its descriptor. A line is: addresses, rw-s, offset, device, inode. */
static void mappings_scan(file_set_t *set, arena_t *arena, pid_t pid)
{
    FILE *maps = fopen(arena_format(arena, "/proc/%d/maps", pid), "re");
    char *line = NULL;

    for (size_t room = 0; maps && getline(&line, &room, maps) > 0;) {
        char *rest = strstr(line, " rw-s ");

        for (int field = 0; rest && field < 3; field++)
            rest = strchr(rest + 1, ' ');
        if (rest && !strstr(rest, " (deleted)") && !strstr(rest, " /dev/"))
            writer_note(set, NULL, strtoul(rest, NULL, 10), WRITER_REWRITES);
    }
    free(line);
    if (maps)
        fclose(maps);
}

void writers_find(file_set_t *set)
{
    pids_t tree = process_tree_list(getpid());

    for (size_t i = 1; i < tree.count; i++) {
        arena_t arena = {0};

        descriptors_scan(set, &arena, tree.at[i]);
        mappings_scan(set, &arena, tree.at[i]);
        arena_clear(&arena);
    }
    free(tree.at);
}

static bool process_is_active(pid_t pid)
{
    arena_t arena = {0};
    glob_t threads = {0};
    bool active = false;

    glob(arena_format(&arena, "/proc/%d/task/*", pid), GLOB_NOSORT, NULL, &threads);
    for (size_t i = 0; !active && i < threads.gl_pathc; i++) {
        char state = *kernel_process_stat(&arena, threads.gl_pathv[i], PROCESS_STAT_STATE);

        active = state == 'R' || state == 'D';
    }
    globfree(&threads);
    arena_clear(&arena);
    return active;
}

void writers_freeze(void)
{
    int64_t give_up_at = clock_steady() + FREEZE_WAIT;

    process_tree_signal(SIGSTOP, NULL, NULL);

    pids_t tree = process_tree_list(getpid());

    for (size_t i = 1; i < tree.count; i++)
        while (process_is_active(tree.at[i]) && clock_steady() < give_up_at)
            usleep(FREEZE_PAUSE);
    free(tree.at);
}

void writers_thaw(void)
{
    process_tree_signal(SIGCONT, NULL, NULL);
}
