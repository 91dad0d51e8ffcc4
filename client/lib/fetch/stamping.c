/* A result's mode, time and mark. */
#include "client/lib/fetch/delivery.h"
#include "common/base/fs.h"

#include <errno.h>
#include <unistd.h>

static mark_t mark_of(const fetch_t *fetch, const result_file_t *file)
{
    return (mark_t){file->content.digest,
                    fetch->job,
                    fetch->submitted,
                    file->delivery->task,
                    mark_abridge(&file->given),
                    .cluster = fetch->cluster,
                    .flags = file->flags | (file->delivery->failed ? MARK_FAILED : 0)};
}

/* Only a failed task's file needs its mark: without it, it could not make way. */
static bool record_make(const fetch_t *fetch, const result_file_t *file, const struct stat *status)
{
    if (mark_record(status, file->at, mark_of(fetch, file)) || !file->delivery->failed)
        return true;
    errno = EEXIST;
    return false;
}

static bool file_stamp(const fetch_t *fetch, const result_file_t *file, int fd, bool with_mark)
{
    bool needs_record =
        with_mark && !((file->mode & S_IRUSR) && mark_attach(fd, file->at, mark_of(fetch, file)));
    struct stat status;

    return target_stamp_file(fd, file->mode, file->modified) &&
           (!needs_record || (fstat(fd, &status) == 0 && record_make(fetch, file, &status)));
}

static bool link_stamp(const fetch_t *fetch, const result_file_t *file, const char *path,
                       bool with_mark)
{
    struct stat status;

    return target_set_time(&fetch->target, path, file->modified) &&
           (!with_mark ||
            (target_stat(&fetch->target, path, &status) && record_make(fetch, file, &status)));
}

static bool found_file_stamp(const fetch_t *fetch, const result_file_t *file)
{
    struct stat status;

    if (!target_stat(&fetch->target, file->at, &status))
        return false;

    int fd = target_open_file(&fetch->target, file->at, &status);

    if (fd >= 0 && !(status.st_mode & S_IWUSR))
        fchmod(fd, (status.st_mode & ALLPERMS) | S_IWUSR);

    bool stamped = fd >= 0 && file_stamp(fetch, file, fd, true);

    fs_close_quietly(fd);
    return stamped;
}

bool result_file_copy_same(fetch_t *fetch, result_file_t *file)
{
    struct stat status;

    if (!file->same_since)
        return true;
    file->same_since = 0;
    errno = ESTALE;
    return target_stat(&fetch->target, file->path, &status) &&
           target_matches(&fetch->target, file->path, &status, &file->content) &&
           part_make_copy(&fetch->parts, "", file->path, &file->part);
}

/* What replaces an original is synced first, so that a power cut cannot take both. */
bool stamping_apply(fetch_t *fetch, result_file_t *file, bool with_mark)
{
    bool is_there = with_mark && file->plan == PLAN_STAMP;

    if (result_file_is(file, PB__FILE_ENTRY__KIND__LINK))
        return link_stamp(fetch, file, is_there ? file->at : file->part.path, with_mark);
    if (is_there)
        return found_file_stamp(fetch, file);

    int fd = result_file_copy_same(fetch, file) ? part_open(&fetch->parts, &file->part) : -1;
    bool stamped = fd >= 0 && file_stamp(fetch, file, fd, with_mark) &&
                   (!with_mark || !file->is_original || fsync(fd) == 0);

    return stamped && (!file->part.path || part_written(&file->part));
}
