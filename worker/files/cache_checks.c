#include "worker/files/cache_checks.h"

#include "common/base/fs.h"
#include "common/base/mem.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ROWS (1U << 18)

typedef struct {
    uint64_t inode;
    int64_t size, modified, changed;
    uint64_t verdict;
} row_t;

static row_t row_of(const struct stat *status, uint64_t verdict)
{
    return (row_t){status->st_ino, status->st_size, fs_nanoseconds(status->st_mtim),
                   fs_nanoseconds(status->st_ctim), verdict};
}

static off_t row_offset(const struct stat *status)
{
    return (off_t)(status->st_ino % ROWS * sizeof(row_t));
}

static void row_write(int table, const struct stat *status, cache_verdict_t verdict)
{
    row_t row = row_of(status, verdict);

    if (pwrite(table, &row, sizeof row, row_offset(status)) != sizeof row)
        return; /* so it is checked again */
}

static int table_open(const char *folder, const struct stat *status)
{
    if (status->st_size < (off_t)CACHE_CHECKS_LEAST)
        return -1;

    char *path = mem_format("%s.checks", folder);
    int table = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

    free(path);
    return table;
}

bool cache_check_begin(cache_check_t *self, const char *folder, int fd)
{
    *self = (cache_check_t){.table = -1, .fd = fd};
    if (fstat(fd, &self->status) != 0 || (self->table = table_open(folder, &self->status)) < 0)
        return true;

    off_t offset = row_offset(&self->status);
    struct flock turn = {.l_type = F_WRLCK, .l_start = offset, .l_len = sizeof(row_t)};
    row_t known;

    if (fcntl(self->table, F_OFD_SETLK, &turn) != 0 && errno == EAGAIN) {
        close(self->table);
        return false;
    }
    if (fstat(fd, &self->status) == 0 &&
        fs_read_at(self->table, &known, sizeof known, (uint64_t)offset)) {
        row_t now = row_of(&self->status, known.verdict);

        if (memcmp(&known, &now, sizeof now) == 0 && known.verdict <= CACHE_DAMAGED)
            self->verdict = (cache_verdict_t)known.verdict;
        now.changed = known.changed;
        self->is_unwritten = known.verdict == CACHE_SOUND && memcmp(&known, &now, sizeof now) == 0;
    }
    return true;
}

void cache_check_touch(cache_check_t *self)
{
    if (futimens(self->fd, NULL) == 0 && fstat(self->fd, &self->status) != 0)
        self->verdict = CACHE_UNCHECKED;
}

/* The verdict does not hold for what was written during the turn. */
void cache_check_end(cache_check_t *self)
{
    int64_t modified = fs_nanoseconds(self->status.st_mtim);

    if (self->table < 0)
        return;
    if (fstat(self->fd, &self->status) == 0 && fs_nanoseconds(self->status.st_mtim) == modified)
        row_write(self->table, &self->status, self->verdict);
    else
        self->verdict = CACHE_UNCHECKED;
    fs_close_quietly(self->table);
}

void cache_checks_note(const char *folder, const char *path)
{
    struct stat status;
    int table = stat(path, &status) == 0 ? table_open(folder, &status) : -1;

    if (table >= 0) {
        row_write(table, &status, CACHE_SOUND);
        close(table);
    }
}
