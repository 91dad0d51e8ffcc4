#include "jobmanager/files/measure.h"

#include "jobmanager/files/names.h"

#include <dirent.h>
#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    const ranges_t *owners;
    folder_uses_t uses;
    void *charged; /* the inodes of files with several names */
} tally_t;

static int inode_order(const void *one, const void *other)
{
    return memcmp(one, other, sizeof(ino_t));
}

static bool file_is_new(tally_t *self, const struct stat *file)
{
    if (file->st_nlink == 1)
        return true;
    if (tfind(&file->st_ino, &self->charged, inode_order))
        return false;
    tsearch(mem_copy(&file->st_ino, sizeof file->st_ino), &self->charged, inode_order);
    return true;
}

static bool is_wanted(const tally_t *self, const job_folder_t *folder)
{
    return !self->owners || ranges_contain(self->owners, folder->owner);
}

static void folder_measure(tally_t *self, const char *path)
{
    folder_use_t use = {0};
    DIR *listing = file_store_folder_parse(path, &use.folder) && is_wanted(self, &use.folder)
                       ? opendir(path)
                       : NULL;
    struct stat file;

    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (*entry->d_name != '.' &&
            fstatat(dirfd(listing), entry->d_name, &file, AT_SYMLINK_NOFOLLOW) == 0) {
            use.bytes += (uint64_t)file.st_size;
            use.charged += file_is_new(self, &file) ? (uint64_t)file.st_size : 0;
        }
    closedir(listing);
    VECTOR_PUSH(self->uses, use);
}

static void part_measure(tally_t *self, const char *path)
{
    stored_name_t name;
    struct stat file;

    if (stored_path_parse(path, &name) && is_wanted(self, &name.folder) && stat(path, &file) == 0)
        VECTOR_PUSH(self->uses,
                    (folder_use_t){name.folder, (uint64_t)file.st_size, (uint64_t)file.st_size});
}

static void each_measure(tally_t *self, const char *folder, void measure(tally_t *, const char *))
{
    DIR *listing = opendir(folder);

    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        char *path = mem_format("%s/%s", folder, entry->d_name);

        measure(self, path);
        free(path);
    }
    closedir(listing);
}

static int folder_order(const void *one, const void *other)
{
    const job_folder_t *a = one, *b = other;

    return a->owner == b->owner  ? memcmp(&a->key, &b->key, sizeof a->key)
           : a->owner < b->owner ? -1
                                 : 1;
}

static void alike_merge(folder_uses_t *uses)
{
    folder_use_t *last = uses->at;

    qsort(uses->at, uses->count, sizeof *uses->at, folder_order);
    for (const folder_use_t *next = last + 1; next < uses->at + uses->count; next++)
        if (folder_order(last, next) == 0) {
            last->bytes += next->bytes;
            last->charged += next->charged;
        } else {
            *++last = *next;
        }
    uses->count = (size_t)(last + 1 - uses->at);
}

/* Parts come last, so that one which is completed meanwhile is not counted twice. */
folder_uses_t files_measure(const ranges_t *owners)
{
    tally_t self = {.owners = owners};

    each_measure(&self, FILES_FOLDER, folder_measure);
    each_measure(&self, PARTS_FOLDER, part_measure);
    tdestroy(self.charged, free);
    if (self.uses.count)
        alike_merge(&self.uses);
    return self.uses;
}
