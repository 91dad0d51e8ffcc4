#include "worker/files/scratch_root.h"

#include "common/base/fs.h"
#include "common/base/limits.h"
#include "common/base/log.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>

#define LEAST_ROOM (256 * KIB)

void scratch_root_clear(const char *root)
{
    DIR *folder = opendir(root);

    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (strncmp(entry->d_name, SCRATCH_PREFIX, strlen(SCRATCH_PREFIX)) != 0)
            continue;
        char *path = mem_format("%s/%s", root, entry->d_name);
        if (!fs_remove_tree(path))
            log_fault("cannot remove the scratch folder '%s': %m", path);
        free(path);
    }
    if (folder)
        closedir(folder);
}

bool folder_disk_is_full(const char *folder, fault_t *fault)
{
    struct statvfs disk;

    if (statvfs(folder, &disk) != 0 || disk.f_blocks == 0 ||
        disk.f_bavail * disk.f_frsize >= LEAST_ROOM)
        return false;
    fault_record(fault, FAULT_FAILED, "the disk of the worker's folder '%s' is full: %s", folder,
                 strerror(ENOSPC));
    return true;
}
