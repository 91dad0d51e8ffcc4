#include "worker/guardian/files/deleter.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

void deleter_hold(deleter_t *self, int top, const char *path)
{
    if (self->count == DELETER_FILES)
        return;
    self->fds[self->count] = openat(top, path, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    self->count += self->fds[self->count] >= 0;
}

bool deleter_step(deleter_t *self)
{
    struct stat status;

    if (self->count == 0)
        return false;

    int fd = self->fds[self->count - 1];

    if (fstat(fd, &status) != 0 || status.st_nlink > 0 || status.st_size <= (off_t)DELETER_STEP ||
        status.st_size > (off_t)OUTPUT_LIMIT ||
        ftruncate(fd, status.st_size - (off_t)DELETER_STEP) != 0)
        close(self->fds[--self->count]);
    return true;
}

void deleter_finish(deleter_t *self)
{
    while (self->count > 0)
        close(self->fds[--self->count]);
}
