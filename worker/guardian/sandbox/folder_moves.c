#include "worker/guardian/sandbox/folder_moves.h"

#include "common/base/fs.h"
#include "common/files/file_path.h"
#include "worker/guardian/files/scratch.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Newer architectures have only the last of the three. */
#ifndef SYS_renameat
#define SYS_renameat SYS_renameat2
#endif
#ifndef SYS_rename
#define SYS_rename UINT32_MAX
#endif

/* Since Linux 5.19: a signal does not interrupt a rename that is being served. */
#ifndef SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
#define SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV (1UL << 5)
#endif

static bool is_lower_folder(const placed_t *placed)
{
    return placed->shared && S_ISDIR(placed->stamp.mode);
}

static bool has_lower_folders(const scratch_t *scratch)
{
    for (size_t i = 0; i < scratch->placed.count; i++)
        if (is_lower_folder(&scratch->placed.at[i]))
            return true;
    return false;
}

void folder_moves_open(folder_moves_t *self, scratch_t *scratch)
{
    int ends[2];

    *self = (folder_moves_t){.listener = -1};
    if (!scratch || !scratch->inputs || scratch->inputs->kind != OVERLAY_UNPRIVILEGED ||
        !has_lower_folders(scratch) ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) != 0)
        return;
    *self = (folder_moves_t){scratch, {.fd = ends[0]}, {.fd = ends[1], .receives_fds = true}, -1};
    frames_put(&self->theirs, 0, NULL, 0);
}

void folder_moves_close(folder_moves_t *self)
{
    if (!self->scratch)
        return;
    frames_close(&self->theirs);
    frames_close(&self->ours);
    fs_close_quietly(self->listener);
}

/* Every call is let through in the end, so those of another architecture need no care. */
void folder_moves_report(folder_moves_t *self)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_rename, 3, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_renameat, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_renameat2, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
    };

    if (!self->scratch)
        return;

    long listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                            SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW |
                                SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV,
                            &(struct sock_fprog){COUNT_OF(steps), steps});

    if (listener < 0)
        return;
    self->theirs.fds[self->theirs.fd_count++] = (int)listener;
    frames_flush(&self->theirs);
    self->theirs.fd_count = 0; /* to the guardian, that number means something else */
}

void folder_moves_listen(folder_moves_t *self)
{
    if (self->scratch && frames_fill(&self->ours) != FRAMES_ENDED && self->ours.fd_count > 0)
        self->listener = self->ours.fds[--self->ours.fd_count];
}

/* The folder that the call would move, or -1. */
static int source_open(const struct seccomp_notif *call, arena_t *arena)
{
    bool has_folder = (uint32_t)call->data.nr != SYS_rename;
    int folder = has_folder ? (int)call->data.args[0] : AT_FDCWD;
    int memory = open(arena_format(arena, "/proc/%u/mem", call->pid), O_RDONLY | O_CLOEXEC);
    char path[PATH_MAX] = "";
    bool read = pread(memory, path, sizeof path - 1, (off_t)call->data.args[has_folder]) > 0;
    const char *start = *path == '/'         ? "root"
                        : folder == AT_FDCWD ? "cwd"
                                             : arena_format(arena, "fd/%d", folder);

    fs_close_quietly(memory);
    return read && *path ? open(arena_format(arena, "/proc/%u/%s/%s", call->pid, start, path),
                                O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
                         : -1;
}

static bool contents_move(int top, const char *from, const char *to)
{
    int target = openat(top, to, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct dirent **names = NULL;
    int count = scandirat(top, from, &names, NULL, NULL);
    bool moved = count >= 0;

    for (int i = 0; i < count; i++) {
        const char *name = names[i]->d_name;
        char *path = mem_format("%s/%s", from, name);

        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            moved = moved && renameat(top, path, target, name) == 0;
        free(path);
        free(names[i]);
    }
    free(names);
    fs_close_quietly(target);
    return moved;
}

/* The folders in it must have been made anew already. If it fails, all goes back. */
static bool folder_make_anew(int top, const char *path)
{
    const char *spare = ".jm-moving";
    struct stat old;

    if (fstatat(top, path, &old, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISDIR(old.st_mode))
        return true;
    if (mkdirat(top, spare, 0700) != 0)
        return false;

    bool made = fchmodat(top, path, 0700, 0) == 0 && contents_move(top, path, spare) &&
                renameat(top, spare, top, path) == 0;

    if (!made && contents_move(top, spare, path))
        unlinkat(top, spare, AT_REMOVEDIR);
    return fchmodat(top, path, old.st_mode & ALLPERMS, 0) == 0 &&
           utimensat(top, path, (struct timespec[]){old.st_atim, old.st_mtim}, 0) == 0 && made;
}

/* Backwards, since a folder comes before what is in it. */
static void folders_make_anew(const scratch_t *scratch, const char *moved)
{
    fault_t ignored;
    bool going = account_enter(&scratch->account, &ignored);

    for (size_t i = scratch->placed.count; going && i-- > 0;) {
        placed_t *placed = &scratch->placed.at[i];
        const char *path = placed->item.entry->path;

        if (is_lower_folder(placed) && file_path_within(moved, path)) {
            going = folder_make_anew(scratch->fd, path);
            placed->shared = !going;
        }
    }
    account_leave(&scratch->account);
}

void folder_moves_serve(const folder_moves_t *self)
{
    struct seccomp_notif call = {0};
    char path[PATH_MAX] = "";
    arena_t arena = {0};

    if (ioctl(self->listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0)
        return;

    int source = source_open(&call, &arena);

    if (source >= 0 &&
        readlink(arena_format(&arena, "/proc/self/fd/%d", source), path, sizeof path - 1) > 0) {
        const char *moved = file_path_within(self->scratch->path, path);

        if (moved && *moved)
            folders_make_anew(self->scratch, moved);
    }
    fs_close_quietly(source);
    arena_clear(&arena);
    ioctl(self->listener, SECCOMP_IOCTL_NOTIF_SEND,
          &(struct seccomp_notif_resp){call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE});
}
