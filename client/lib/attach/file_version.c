#include "client/lib/attach/file_version.h"

#include "common/base/clock.h"
#include "common/base/fs.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

/* Two changes within one tick of a filesystem's clock leave the same ctime. */
#define FINE_TICK (20 * MILLISECOND)
#define COARSE_TICK (3 * SECOND) /* of whole seconds, or of another machine's clock */

#define READ_RATE 500 /* bytes a microsecond */

/* Those with a true ctime. FAT, FUSE, SMB and images have none, and tmpfs does not move it for a
 * write through a mapping. */
static const struct {
    uint32_t type;
    bool remote;
} FILESYSTEMS[] = {
    {EXT4_SUPER_MAGIC, false},
    {XFS_SUPER_MAGIC, false},
    {BTRFS_SUPER_MAGIC, false},
    {F2FS_SUPER_MAGIC, false},
    {OVERLAYFS_SUPER_MAGIC, false},
    {0x2FC12FC1, false}, /* ZFS */
    {NFS_SUPER_MAGIC, true},
    {0x00C36400, true}, /* Ceph */
    {0x0BD00BD0, true}, /* Lustre */
    {0x47504653, true}, /* GPFS */
    {0x19830326, true}, /* BeeGFS */
};

digest_key_t file_version_key(const struct stat *status)
{
    const int64_t facts[] = {(int64_t)status->st_dev, (int64_t)status->st_ino, status->st_size,
                             fs_nanoseconds(status->st_mtim), fs_nanoseconds(status->st_ctim)};

    return digest_key_of(facts, sizeof facts);
}

/* A write through a mapping moves the ctime only if its page was clean. So writing back is started,
 * which costs nothing for a file that has no dirty page. An overlay passes on only a real sync. */
static bool pages_clean(int fd, uint32_t type)
{
    if (type == OVERLAYFS_SUPER_MAGIC)
        return fdatasync(fd) == 0;
    return sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE) == 0;
}

/* Waits for that only if it is quicker than reading the file a second time. */
static bool tick_is_over(const struct stat *status, bool remote)
{
    int64_t tick = remote || !status->st_ctim.tv_nsec ? COARSE_TICK : FINE_TICK;
    int64_t left = fs_nanoseconds(status->st_ctim) / 1000 + tick - clock_wall();
    struct timespec pause = fs_timespec(MIN(left, tick) * 1000);

    return left <= 0 ||
           (left <= MIN(status->st_size / READ_RATE, tick) && nanosleep(&pause, NULL) == 0);
}

/* One write() moves the ctime first, and may then copy for seconds. Seeking data waits for it. */
static bool writes_end(int fd)
{
    return lseek(fd, 0, SEEK_DATA) >= 0 || errno == ENXIO;
}

bool file_version_settle(int fd, const struct stat *status)
{
    struct statfs filesystem;

    if (fstatfs(fd, &filesystem) != 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(FILESYSTEMS); i++)
        if (FILESYSTEMS[i].type == (uint32_t)filesystem.f_type)
            return tick_is_over(status, FILESYSTEMS[i].remote) && writes_end(fd) &&
                   pages_clean(fd, FILESYSTEMS[i].type);
    return false;
}

bool file_version_is_same(int fd, digest_key_t key)
{
    struct stat status;

    return fstat(fd, &status) == 0 &&
           memcmp(file_version_key(&status).bytes, key.bytes, sizeof key) == 0;
}
