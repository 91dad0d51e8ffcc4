/* A client is told that it need not send a blob only if the stored copy is known to be sound. */
#include "common/base/clock.h"
#include "common/base/fs.h"
#include "common/base/log.h"
#include "jobmanager/files/serving.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define TRUSTED_FOR (10 * MINUTE)
#define CHECK_STEP (16 * MIB)

static trusted_t *trusted_for(const place_t *place, const struct stat *status)
{
    return &place->file_store->trusted[status->st_ino % TRUSTED_KEPT];
}

static bool is_trusted(const place_t *place, const struct stat *status)
{
    const trusted_t *trusted = trusted_for(place, status);

    return trusted->inode == status->st_ino && clock_steady() < trusted->until &&
           memcmp(&trusted->changed, &status->st_ctim, sizeof trusted->changed) == 0;
}

void blob_trust(const place_t *place, bool afresh)
{
    struct stat status;

    if (stat(place->path, &status) != 0)
        return;

    trusted_t *trusted = trusted_for(place, &status);

    if (afresh || trusted->inode == status.st_ino)
        *trusted = (trusted_t){status.st_ino, status.st_ctim,
                               afresh ? clock_steady() + TRUSTED_FOR : trusted->until};
}

static bool step_read(digester_t *checker, const char *path, uint64_t size)
{
    uint64_t from = digester_size(checker);
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    return fd >= 0 && fs_close(fd, digester_add_file_in_threads(checker, fd, from,
                                                                MIN(from + CHECK_STEP, size)));
}

check_t blob_check(const place_t *place, part_t *part, const char *path, uint64_t size)
{
    struct stat status;

    if (stat(path, &status) != 0 || (uint64_t)status.st_size != size)
        return CHECK_LACKING;
    if (is_trusted(place, &status))
        return CHECK_TRUSTED;
    if (!part->checker || part->checked_inode != status.st_ino ||
        digester_size(part->checker) > size) {
        digester_destroy(&part->checker);
        part->checker = digester_new();
        part->checked_inode = status.st_ino;
    }

    bool read = step_read(part->checker, path, size);

    if (read && digester_size(part->checker) < size)
        return CHECK_UNFINISHED;
    if (digester_confirms(&part->checker, place->name.digest.bytes) && read)
        return CHECK_SOUND;
    log_fault("the stored file '%s' is damaged, so it is sent again: check the disk", path);
    return CHECK_LACKING;
}
