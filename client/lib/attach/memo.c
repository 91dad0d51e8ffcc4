#include "client/lib/attach/memo.h"

#include "client/lib/connection/home.h"
#include "common/base/fs.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define FORMAT 1 /* seeds the checksum, so that another format reads as damaged */
#define MEMO_LIMIT (32 * MIB)
#define FOLDER_LIMIT (256 * MIB)
#define LEAST_WEIGHT (16 * KIB) /* which bounds their number */

typedef struct {
    char *name;
    int64_t used;
    uint64_t weight;
} listed_t;

memos_t memos_open(arena_t *arena)
{
    return (memos_t){.folder = home_memos_folder(arena)};
}

bytes_t memo_read(const memos_t *self, const char *name)
{
    char *path = mem_format("%s/%s", self->folder, name);
    bytes_t bytes = {0};
    fault_t ignored;
    uint64_t sum;
    bool sound = fs_read_file(path, MEMO_LIMIT, &bytes, &ignored) && bytes.count >= sizeof sum;

    if (sound) {
        bytes.count -= sizeof sum;
        memcpy(&sum, bytes.at + bytes.count, sizeof sum);
        sound = sum == XXH3_64bits_withSeed(bytes.at, bytes.count, FORMAT);
    }
    if (sound)
        utimensat(AT_FDCWD, path, NULL, 0);
    else
        bytes.count = 0;
    free(path);
    return bytes;
}

/* Not synced: the checksum shows what a crash has left. */
void memo_write(memos_t *self, const char *name, const void *data, size_t size)
{
    char *path = mem_format("%s/%s", self->folder, name), *draft = mem_format("%s.XXXXXX", path);
    uint64_t sum = XXH3_64bits_withSeed(data, size, FORMAT);
    fault_t ignored;
    int fd = self->grown || fs_make_folders(self->folder, 0700, &ignored)
                 ? mkostemp(draft, O_CLOEXEC)
                 : -1;

    if (fd >= 0) {
        self->grown = true;
        if (!fs_close(fd, fs_write_all(fd, data, size) && fs_write_all(fd, &sum, sizeof sum)) ||
            rename(draft, path) != 0)
            unlink(draft);
    }
    free(draft);
    free(path);
}

static int latest_first(const void *one, const void *other)
{
    int64_t a = ((const listed_t *)one)->used, b = ((const listed_t *)other)->used;

    return (a < b) - (a > b);
}

static void folder_trim(DIR *folder)
{
    VECTOR(listed_t) all = {0};
    arena_t arena = {0};
    struct stat status;
    uint64_t kept = 0;

    for (struct dirent *entry; (entry = readdir(folder));)
        if (fstatat(dirfd(folder), entry->d_name, &status, 0) == 0 && S_ISREG(status.st_mode))
            VECTOR_PUSH(all, (listed_t){arena_string(&arena, entry->d_name),
                                        fs_nanoseconds(status.st_mtim),
                                        MAX((uint64_t)status.st_size, LEAST_WEIGHT)});
    if (all.count)
        qsort(all.at, all.count, sizeof *all.at, latest_first);
    for (size_t i = 0; i < all.count; i++)
        if ((kept += all.at[i].weight) > FOLDER_LIMIT)
            unlinkat(dirfd(folder), all.at[i].name, 0);
    free(all.at);
    arena_clear(&arena);
}

void memos_close(const memos_t *self)
{
    DIR *folder = self->grown ? opendir(self->folder) : NULL;

    if (!folder)
        return;
    folder_trim(folder);
    closedir(folder);
}
