#include "worker/guardian/sandbox/user_namespace.h"

#include "common/base/fs.h"
#include "common/files/file_copy.h"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#define SSH_SETTINGS "/etc/ssh/ssh_config.d"

static bool text_write(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC);

    return fd >= 0 && fs_close(fd, fs_write_all(fd, text, strlen(text)));
}

static bool id_keep(const char *map, unsigned id)
{
    char line[32];

    snprintf(line, sizeof line, "%u %u 1", id, id);
    return text_write(map, line);
}

bool user_namespace_enter(fault_t *fault)
{
    uid_t uid = getuid();
    gid_t gid = getgid();

    return (unshare(CLONE_NEWUSER) == 0 && text_write("/proc/self/setgroups", "deny") &&
            id_keep("/proc/self/uid_map", uid) && id_keep("/proc/self/gid_map", gid)) ||
           fault_set(fault, FAULT_FAILED, "cannot make a user namespace: %m");
}

static void setting_copy(int from, int to, char *name)
{
    file_source_t source = {.fd = openat(from, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
    struct stat status;

    if (source.fd >= 0 && fstat(source.fd, &status) == 0 && S_ISREG(status.st_mode))
        file_copy_entry(to, &(Pb__FileEntry){.path = name, .size = (uint64_t)status.st_size},
                        &source);
    fs_close_quietly(source.fd);
}

void user_namespace_own_ssh_settings(void)
{
    DIR *folder = opendir(SSH_SETTINGS);
    int copies = -1;

    if (folder && mount("jobmanager", SSH_SETTINGS, "tmpfs", 0, "mode=755") == 0)
        copies = open(SSH_SETTINGS, O_PATH | O_DIRECTORY | O_CLOEXEC);
    for (struct dirent *entry; copies >= 0 && (entry = readdir(folder));)
        setting_copy(dirfd(folder), copies, entry->d_name);
    fs_close_quietly(copies);
    if (folder)
        closedir(folder);
}
