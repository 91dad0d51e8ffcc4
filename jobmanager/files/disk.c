#include "jobmanager/files/disk.h"

#include "common/base/limits.h"
#include "common/base/mem.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define RESERVE_FILE "ballast"
#define RESERVE (16 * MIB)
#define SMALL_DISK_SHARE 16

uint64_t disk_free_at(const char *path)
{
    struct statvfs disk;

    return statvfs(path, &disk) == 0 ? disk.f_bavail * disk.f_frsize : 0;
}

uint64_t disk_free_bytes(void)
{
    return disk_free_at(".");
}

uint64_t disk_reserve(void)
{
    struct statvfs disk;

    return statvfs(".", &disk) == 0 ? MIN(RESERVE, disk.f_blocks * disk.f_frsize / SMALL_DISK_SHARE)
                                    : RESERVE;
}

bool reserve_file_ensure(uint64_t reserve)
{
    if (access(RESERVE_FILE, F_OK) == 0)
        return true;
    if (disk_free_bytes() < 2 * reserve)
        return false;

    int fd = open(RESERVE_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    bool made = fd >= 0 && posix_fallocate(fd, 0, (off_t)reserve) == 0;

    if (fd >= 0)
        close(fd);
    if (!made)
        reserve_file_remove();
    return made;
}

bool reserve_file_remove(void)
{
    return unlink(RESERVE_FILE) == 0;
}
