#include "jobmanager/files/archive.h"

#include "common/base/fs.h"
#include "common/base/log.h"
#include "jobmanager/files/disk.h"
#include "jobmanager/files/trailer.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define READ_BACK_STEP (64 * MIB)

typedef struct {
    struct archive *tar;
    struct archive_entry_linkresolver *links;
    const archive_target_t *target;
    int fd;
    digester_t *digester; /* of what is written */
    void *sound;          /* the inodes of blobs that have been read */
    stored_names_t *damaged;
} packer_t;

static bool file_digest(int fd, digest_t *digest)
{
    digester_t *digester = digester_new();
    bool read = digester_add_file_in_threads(digester, fd, 0, (uint64_t)lseek(fd, 0, SEEK_END));

    *digest = digester_finish(&digester);
    return read;
}

bool stored_verify(int fd, const char *path, const stored_name_t *name)
{
    digest_t found;

    if (name->task)
        return trailer_verify(fd, path);
    if (!file_digest(fd, &found))
        return false;
    errno = EBADMSG;
    return memcmp(&found, &name->digest, sizeof found) == 0;
}

static la_ssize_t block_write(struct archive *tar, void *context, const void *data, size_t size)
{
    packer_t *packer = context;
    uint64_t written = digester_size(packer->digester);

    (void)tar;
    errno = ECANCELED;
    if (*packer->target->stop || !fs_write_all(packer->fd, data, size))
        return -1;
    digester_add(packer->digester, data, size);
    fs_pass_through(packer->fd, written, written + size);
    return (la_ssize_t)size;
}

static bool text_pack(const packer_t *packer, const char *path, const char *text)
{
    struct archive_entry *entry = archive_entry_new();
    size_t size = strlen(text);

    archive_entry_set_pathname(entry, path);
    archive_entry_set_mode(entry, AE_IFREG | 0600);
    archive_entry_set_size(entry, (int64_t)size);

    bool packed = archive_write_header(packer->tar, entry) == ARCHIVE_OK &&
                  archive_write_data(packer->tar, text, size) == (la_ssize_t)size;

    archive_entry_free(entry);
    return packed;
}

static bool contents_pack(struct archive *tar, int fd, uint64_t size)
{
    char buffer[64 * KIB];

    for (uint64_t done = 0, step; done < size; done += step) {
        step = MIN(size - done, sizeof buffer);
        if (!fs_read_at(fd, buffer, step, done) ||
            archive_write_data(tar, buffer, step) != (la_ssize_t)step)
            return false;
    }
    return true;
}

static bool file_pack(const packer_t *packer, int fd, const char *path)
{
    struct stat status;

    if (fstat(fd, &status) != 0)
        return false;

    struct archive_entry *entry = archive_entry_new();
    struct archive_entry *spare = NULL;

    archive_entry_copy_stat(entry, &status);
    archive_entry_set_pathname(entry, path);
    archive_entry_linkify(packer->links, &entry, &spare);

    uint64_t size = (uint64_t)archive_entry_size(entry);
    bool fits = disk_free_at(packer->target->path) > packer->target->reserve + size;
    bool packed = fits && archive_write_header(packer->tar, entry) == ARCHIVE_OK &&
                  contents_pack(packer->tar, fd, size);
    int cause = fits ? errno : ENOSPC;

    archive_entry_free(entry);
    errno = cause;
    return packed;
}

static bool database_pack(const packer_t *packer)
{
    int fd = open(DATABASE_COPY, O_RDONLY | O_CLOEXEC);
    digest_t digest;

    return fd >= 0 &&
           fs_close(fd, file_digest(fd, &digest) &&
                            text_pack(packer, ARCHIVE_FIRST, digest_name(digest.bytes).text) &&
                            file_pack(packer, fd, DATABASE_COPY));
}

static int inode_order(const void *one, const void *other)
{
    return memcmp(one, other, sizeof(ino_t));
}

static bool file_is_sound(packer_t *packer, int fd, const FTSENT *file, const stored_name_t *name)
{
    const ino_t *inode = &file->fts_statp->st_ino;

    if (!name->task && tfind(inode, &packer->sound, inode_order))
        return true;
    if (!stored_verify(fd, file->fts_path, name))
        return false;
    if (!name->task)
        tsearch(mem_copy(inode, sizeof *inode), &packer->sound, inode_order);
    return true;
}

/* Before the stream, which a restore checks as it comes. */
static bool permit_pack(const packer_t *packer, int fd, const char *path)
{
    trailer_t trailer;
    char *permit = trailer_read(fd, path, &trailer) ? trailer_permit_path(path, &trailer) : NULL;
    bool packed = !permit || access(permit, F_OK) != 0 || text_pack(packer, permit, "");

    free(permit);
    return packed;
}

static bool stored_pack(packer_t *packer, const FTSENT *file, const stored_name_t *name)
{
    int fd = open(file->fts_path, O_RDONLY | O_CLOEXEC);

    if (fd >= 0 && file_is_sound(packer, fd, file, name))
        return fs_close(fd, (!name->task || permit_pack(packer, fd, file->fts_path)) &&
                                file_pack(packer, fd, file->fts_path));
    if (fd >= 0)
        fs_close(fd, false);
    if (!stored_is_lost(errno))
        return errno == ENOENT;
    log_fault("the stored file '%s' is damaged, and is left out of the backup", file->fts_path);
    VECTOR_PUSH(*packer->damaged, *name);
    /* A blob keeps its place, for the next submit of that file to fill. */
    return name->task || text_pack(packer, file->fts_path, "");
}

static bool files_pack(packer_t *packer)
{
    char *roots[] = {FILES_FOLDER, BLOBS_FOLDER, NULL};
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    bool packed = walk != NULL;
    stored_name_t name;

    for (FTSENT *file; packed && (file = fts_read(walk));) {
        errno = file->fts_errno;
        if (file->fts_info == FTS_DNR || file->fts_info == FTS_NS || file->fts_info == FTS_ERR)
            packed = errno == ENOENT;
        else if (file->fts_info == FTS_F && stored_path_parse(file->fts_path, &name))
            packed = stored_pack(packer, file, &name);
    }

    int cause = errno;

    if (walk)
        fts_close(walk);
    errno = cause;
    return packed;
}

/* From the disk, and not from the pages that were just written. */
static bool read_back(packer_t *packer, uint64_t size)
{
    digest_t written = digester_finish(&packer->digester);
    bool read = fsync(packer->fd) == 0;

    posix_fadvise(packer->fd, 0, 0, POSIX_FADV_DONTNEED);
    packer->digester = digester_new();
    for (uint64_t done = 0; read && done < size; done += READ_BACK_STEP) {
        errno = ECANCELED;
        read = !*packer->target->stop &&
               digester_add_file_in_threads(packer->digester, packer->fd, done,
                                            MIN(size, done + READ_BACK_STEP));
        posix_fadvise(packer->fd, (off_t)done, READ_BACK_STEP, POSIX_FADV_DONTNEED);
    }
    if (!read)
        return false;
    errno = EBADMSG;
    return memcmp(digester_peek(packer->digester).bytes, &written, sizeof written) == 0;
}

static bool all_pack(packer_t *packer, uint64_t *size)
{
    if (archive_write_open(packer->tar, packer, NULL, block_write, NULL) != ARCHIVE_OK ||
        !database_pack(packer) || !files_pack(packer) || !text_pack(packer, ARCHIVE_LAST, "") ||
        archive_write_close(packer->tar) != ARCHIVE_OK) {
        int cause = errno;

        archive_write_fail(packer->tar);
        archive_write_close(packer->tar); /* which archive_write_free leaves out after that */
        errno = cause;
        return false;
    }
    *size = digester_size(packer->digester);
    return packer->target->is_served
               ? trailer_write(packer->fd, packer->target->path, &packer->digester)
               : read_back(packer, *size);
}

bool archive_pack(const archive_target_t *target, uint64_t *size, stored_names_t *damaged,
                  fault_t *fault)
{
    packer_t packer = {archive_write_new(), archive_entry_linkresolver_new(), target,
                       .digester = digester_new(), .damaged = damaged};

    archive_write_set_format_pax_restricted(packer.tar);
    archive_entry_linkresolver_set_strategy(packer.links, archive_format(packer.tar));
    unlink(target->path);
    packer.fd = open(target->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    bool packed = packer.fd >= 0 && fs_close(packer.fd, all_pack(&packer, size));

    if (!packed && target->is_served)
        fault_record(fault, FAULT_FAILED,
                     "the manager cannot write the backup on its own disk: %m");
    else if (!packed && errno == EBADMSG)
        fault_record(fault, FAULT_FAILED,
                     "'%s' does not read back as it was written: check its disk", target->path);
    else if (!packed)
        fault_record(fault, FAULT_FAILED, "cannot write '%s': %m", target->path);
    packer.fd = -1;
    archive_entry_linkresolver_free(packer.links);
    archive_write_free(packer.tar);
    digester_destroy(&packer.digester);
    tdestroy(packer.sound, free);
    unlink(DATABASE_COPY);
    if (!packed)
        unlink(target->path);
    return packed;
}
