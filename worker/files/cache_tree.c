#include "worker/files/cache_tree.h"

#include "common/base/fs.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

cache_seal_t cache_tree_seal(const char *tree)
{
    char *path = mem_format("%s/" CACHE_TREE_SEAL, tree);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    cache_seal_t seal;

    if (fd < 0 || !fs_read_at(fd, &seal, sizeof seal, 0))
        seal = (cache_seal_t){0};
    fs_close_quietly(fd);
    free(path);
    return seal;
}

/* workerd may remove it between any two steps, until the lock is taken. */
int cache_tree_hold(const char *tree)
{
    for (struct stat status; mkdir(tree, S_IRWXU) == 0 || errno == EEXIST;) {
        int fd = open(tree, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

        if (fd < 0 && errno == ENOENT)
            continue;
        if (fd < 0 || flock(fd, LOCK_SH) != 0 || fstat(fd, &status) != 0) {
            fs_close_quietly(fd);
            break;
        }
        if (status.st_nlink > 0) {
            futimens(fd, NULL);
            return fd;
        }
        close(fd);
    }
    return -1;
}

static uint64_t boot_hash(void)
{
    bytes_t id = {0};
    fault_t ignored;
    uint64_t hash = fs_read_file("/proc/sys/kernel/random/boot_id", KIB, &id, &ignored)
                        ? XXH3_64bits(id.at, id.count)
                        : 1;

    free(id.at);
    return hash;
}

cache_seal_t cache_tree_measure(const char *files)
{
    FTS *walk = fts_open((char *[]){(char *)files, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    cache_seal_t seal = {.fingerprint = boot_hash()};

    for (const FTSENT *entry; walk && (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_DP || entry->fts_info == FTS_NS)
            continue;

        const struct stat *status = entry->fts_statp;
        const int64_t facts[] = {(int64_t)status->st_ino, status->st_size,
                                 fs_nanoseconds(status->st_ctim)};

        seal.fingerprint += XXH3_64bits(facts, sizeof facts);
        seal.size += (uint64_t)status->st_blocks * S_BLKSIZE;
    }
    if (walk)
        fts_close(walk);
    return seal;
}

bool cache_tree_remove(const char *tree)
{
    int fd = open(tree, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool removed = fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0 &&
                   (unlinkat(fd, CACHE_TREE_SEAL, 0) == 0 || errno == ENOENT) &&
                   fs_remove_tree(tree);

    fs_close_quietly(fd);
    return removed;
}
