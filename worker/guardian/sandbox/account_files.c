#include "worker/guardian/sandbox/account_files.h"

#include "common/base/fs.h"
#include "common/base/kernel_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define NAME_CACHE "/var/run/nscd" /* the C library would believe it, and not read the files */

static bool copy_write(const char *path, const char *text, const char *line)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    size_t size = strlen(text);

    return fd >= 0 && fs_close(fd, fchmod(fd, 0644) == 0 && fs_write_all(fd, text, size) &&
                                       fs_write_all(fd, "\n", size > 0 && text[size - 1] != '\n') &&
                                       fs_write_all(fd, line, strlen(line)));
}

bool account_files_plan(const account_t *account, const char *top, arena_t *arena, mounts_t *mounts,
                        fault_t *fault)
{
    const char *names[] = {"passwd", "group"};
    const char *lines[] = {
        arena_format(arena, "%s:x:%u:%u::%s:/bin/sh\n", account->name, account->uid, account->gid,
                     account->home),
        arena_format(arena, "%s:x:%u:\n", account->name, account->gid),
    };

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char *copy = arena_format(arena, "%s/%s", top, names[i]);

        if (!copy_write(copy, kernel_file_read(arena, "/etc", names[i]), lines[i]))
            return fault_set(fault, FAULT_FAILED, "the worker cannot write '%s': %m", copy);
        VECTOR_PUSH(*mounts,
                    (mount_t){MOUNT_READ_ONLY, copy, arena_format(arena, "/etc/%s", names[i])});
    }
    VECTOR_PUSH(*mounts, (mount_t){MOUNT_EMPTY, .target = NAME_CACHE});
    return true;
}
