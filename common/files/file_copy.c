#include "common/files/file_copy.h"

#include "common/base/fs.h"
#include "common/base/mem.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define STEP (32 * MIB)

bool file_copy(int fd, const file_source_t *source, uint64_t size)
{
    off_t offset = (off_t)source->offset;

    while (size > 0) {
        ssize_t copied = copy_file_range(source->fd, &offset, fd, NULL, MIN(size, STEP), 0);

        if (copied < 0 && errno == EXDEV)
            copied = sendfile(fd, source->fd, &offset, MIN(size, STEP));
        if (copied == 0)
            errno = ENODATA;
        if (copied <= 0)
            return false;
        size -= (uint64_t)copied;
        if (size > 0 && source->go_on && !source->go_on(source->context)) {
            errno = ECANCELED;
            return false;
        }
    }
    return true;
}

bool file_copy_attributes(int fd, const Pb__FileEntry *entry)
{
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, fs_timespec(entry->modified)};

    return fchmod(fd, (entry->mode & ACCESSPERMS) | S_IRUSR) == 0 && futimens(fd, times) == 0;
}

static bool file_make(int top, const Pb__FileEntry *entry, const file_source_t *source)
{
    int fd = openat(top, entry->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    return fd >= 0 &&
           fs_close(fd, file_copy(fd, source, entry->size) && file_copy_attributes(fd, entry));
}

bool file_copy_entry(int top, const Pb__FileEntry *entry, const file_source_t *source)
{
    if (entry->kind == PB__FILE_ENTRY__KIND__FILE)
        return file_make(top, entry, source);
    if (entry->kind == PB__FILE_ENTRY__KIND__LINK)
        return symlinkat(entry->target, top, entry->path) == 0;
    return mkdirat(top, entry->path, S_IRWXU) == 0 &&
           fchmodat(top, entry->path, (entry->mode & ACCESSPERMS) | S_IRWXU, 0) == 0;
}
