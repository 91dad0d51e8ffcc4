/* A result's mode, time and mark. */
#include "client/lib/fetch/delivery.h"
#include "common/base/fs.h"

#include <errno.h>
#include <unistd.h>

static mark_t mark_of(const site_t *site, const arrival_t *arrival)
{
    return (mark_t){arrival->content.digest,
                    site->job,
                    site->submitted,
                    arrival->delivery->task,
                    mark_abridge(&arrival->given),
                    .cluster = site->cluster,
                    .flags = arrival->flags | (arrival->delivery->failed ? MARK_FAILED : 0)};
}

/* Only a failed task's file needs its mark: without it, it could not make way. */
static bool record_make(const site_t *site, const arrival_t *arrival, const struct stat *status)
{
    if (mark_record(status, arrival->at, mark_of(site, arrival)) || !arrival->delivery->failed)
        return true;
    errno = EEXIST;
    return false;
}

static bool file_stamp(const site_t *site, const arrival_t *arrival, int fd, bool with_mark)
{
    bool needs_record = with_mark && !((arrival->mode & S_IRUSR) &&
                                       mark_attach(fd, arrival->at, mark_of(site, arrival)));
    struct stat status;

    return target_stamp_file(fd, arrival->mode, arrival->modified) &&
           (!needs_record || (fstat(fd, &status) == 0 && record_make(site, arrival, &status)));
}

static bool link_stamp(const site_t *site, const arrival_t *arrival, const char *path,
                       bool with_mark)
{
    struct stat status;

    return target_set_time(&site->target, path, arrival->modified) &&
           (!with_mark ||
            (target_stat(&site->target, path, &status) && record_make(site, arrival, &status)));
}

static bool found_file_stamp(const site_t *site, const arrival_t *arrival)
{
    struct stat status;

    if (!target_stat(&site->target, arrival->at, &status))
        return false;

    int fd = target_open_file(&site->target, arrival->at, &status);

    if (fd >= 0 && !(status.st_mode & S_IWUSR))
        fchmod(fd, (status.st_mode & ALLPERMS) | S_IWUSR);

    bool stamped = fd >= 0 && file_stamp(site, arrival, fd, true);

    fs_close_quietly(fd);
    return stamped;
}

bool arrival_copy_same(site_t *site, arrival_t *arrival)
{
    struct stat status;

    if (!arrival->same_since)
        return true;
    arrival->same_since = 0;
    errno = ESTALE;
    return target_stat(&site->target, arrival->path, &status) &&
           target_matches(&site->target, arrival->path, &status, &arrival->content) &&
           part_make_copy(&site->parts, "", arrival->path, &arrival->part);
}

/* What replaces an original is synced first, so that a power cut cannot take both. */
bool stamping_apply(site_t *site, arrival_t *arrival, bool with_mark)
{
    bool is_there = with_mark && arrival->plan == PLAN_STAMP;

    if (arrival_is(arrival, PB__FILE_ENTRY__KIND__LINK))
        return link_stamp(site, arrival, is_there ? arrival->at : arrival->part.path, with_mark);
    if (is_there)
        return found_file_stamp(site, arrival);

    int fd = arrival_copy_same(site, arrival) ? part_open(&site->parts, &arrival->part) : -1;
    bool stamped = fd >= 0 && file_stamp(site, arrival, fd, with_mark) &&
                   (!with_mark || !arrival->is_original || fsync(fd) == 0);

    return stamped && (!arrival->part.path || part_written(&arrival->part));
}
