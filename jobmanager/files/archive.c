#include "jobmanager/files/archive.h"

#include "jobmanager/files/disk.h"
#include "jobmanager/files/shelf.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    struct archive *tar;
    struct archive_entry_linkresolver *links;
    uint64_t reserve;
} packer_t;

/* A running task's output may grow meanwhile; the header's size is what counts. */
static bool contents_pack(struct archive *tar, int fd, int64_t left)
{
    char buffer[64 * KIB];

    for (ssize_t got; left > 0; left -= got) {
        got = read(fd, buffer, (size_t)MIN(left, (int64_t)sizeof buffer));
        if (got <= 0 || archive_write_data(tar, buffer, (size_t)got) != got)
            return false;
    }
    return true;
}

static bool file_pack(const packer_t *packer, const FTSENT *file)
{
    int fd = open(file->fts_path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return errno == ENOENT;

    struct archive_entry *entry = archive_entry_new();
    struct archive_entry *spare = NULL;

    archive_entry_copy_stat(entry, file->fts_statp);
    archive_entry_set_pathname(entry, file->fts_path);
    archive_entry_linkify(packer->links, &entry, &spare);

    int64_t size = archive_entry_size(entry);
    bool fits = disk_free_bytes() > packer->reserve + (uint64_t)size;
    bool packed = fits && archive_write_header(packer->tar, entry) == ARCHIVE_OK &&
                  contents_pack(packer->tar, fd, size);
    int cause = fits ? errno : ENOSPC;

    archive_entry_free(entry);
    close(fd);
    errno = cause;
    return packed;
}

static bool files_pack(const packer_t *packer)
{
    char *roots[] = {DATABASE_COPY, FILES_FOLDER, BLOBS_FOLDER, NULL};
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    bool packed = walk != NULL;

    for (FTSENT *file; packed && (file = fts_read(walk));)
        if (file->fts_info == FTS_F && !strstr(file->fts_name, DRAFT_SUFFIX))
            packed = file_pack(packer, file);

    int cause = errno;

    if (walk)
        fts_close(walk);
    errno = cause;
    return packed;
}

bool archive_pack(uint64_t reserve, uint64_t *size, fault_t *fault)
{
    packer_t packer = {archive_write_new(), archive_entry_linkresolver_new(), reserve};

    archive_write_set_format_pax_restricted(packer.tar);
    archive_entry_linkresolver_set_strategy(packer.links, archive_format(packer.tar));

    bool packed = archive_write_open_filename(packer.tar, BACKUP_ARCHIVE) == ARCHIVE_OK &&
                  files_pack(&packer) && archive_write_close(packer.tar) == ARCHIVE_OK;

    if (!packed)
        fault_record(fault, FAULT_FAILED,
                     "the manager cannot write the backup on its own disk: %m");
    *size = (uint64_t)archive_filter_bytes(packer.tar, -1);
    archive_entry_linkresolver_free(packer.links);
    archive_write_free(packer.tar);
    unlink(DATABASE_COPY);
    if (!packed)
        unlink(BACKUP_ARCHIVE);
    return packed;
}

static bool entry_belongs(struct archive_entry *entry)
{
    const char *path = archive_entry_pathname(entry);

    return path && (archive_entry_filetype(entry) == AE_IFREG || archive_entry_hardlink(entry)) &&
           (strcmp(path, DATABASE_COPY) == 0 ||
            strncmp(path, FILES_FOLDER "/", strlen(FILES_FOLDER "/")) == 0 ||
            strncmp(path, BLOBS_FOLDER "/", strlen(BLOBS_FOLDER "/")) == 0);
}

bool archive_unpack(int fd, const char *name, fault_t *fault)
{
    const int flags = ARCHIVE_EXTRACT_SECURE_SYMLINKS | ARCHIVE_EXTRACT_SECURE_NODOTDOT |
                      ARCHIVE_EXTRACT_SECURE_NOABSOLUTEPATHS;
    struct archive *tar = archive_read_new();
    struct archive_entry *entry;
    const char *problem = NULL;

    archive_read_support_format_tar(tar);
    archive_read_support_filter_all(tar);

    int status = archive_read_open_fd(tar, fd, 64 * KIB);

    while (status == ARCHIVE_OK && !problem &&
           (status = archive_read_next_header(tar, &entry)) == ARCHIVE_OK) {
        if (entry_belongs(entry))
            status = archive_read_extract(tar, entry, flags);
        else
            problem = "'jm backup' did not make it";
    }
    if (!problem && status != ARCHIVE_EOF)
        problem = archive_error_string(tar) ? archive_error_string(tar) : "it is damaged";
    if (!problem && access(DATABASE_COPY, F_OK) != 0)
        problem = "it holds no database";
    if (problem)
        fault_record(fault, FAULT_INPUT, "cannot restore '%s': %s", name, problem);
    archive_read_free(tar);
    return !problem;
}
