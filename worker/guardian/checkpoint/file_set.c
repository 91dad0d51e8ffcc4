#include "worker/guardian/checkpoint/file_set.h"

#include "common/base/fs.h"
#include "common/files/file_path.h"
#include "common/task/manifest.h"

#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define WILDCARDS "*?["

static bool refuse_unread(const char *path, fault_t *fault)
{
    return fault_set(fault, FAULT_FAILED, "the worker cannot read '%.300s': %m", path);
}

static void file_add(file_set_t *self, const char *path, const struct stat *status)
{
    if (S_ISREG(status->st_mode) || S_ISDIR(status->st_mode) || S_ISLNK(status->st_mode))
        VECTOR_PUSH(self->files, (set_file_t){arena_string(&self->arena, path), .status = *status});
}

static void way_add(file_set_t *self, const char *path)
{
    struct stat status;

    for (const char *folder = path; *(folder = file_path_folder(&self->arena, folder));)
        if (lstat(folder, &status) == 0)
            file_add(self, folder, &status);
}

/* A file that goes while it is listed is simply not there. */
static bool tree_add(file_set_t *self, char *root, fault_t *fault)
{
    FTS *walk = fts_open((char *[]){root, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
    size_t before = self->files.count, skipped = strcmp(root, ".") == 0 ? strlen("./") : 0;
    bool going = walk || refuse_unread(root, fault);

    for (const FTSENT *found; going && (found = fts_read(walk));) {
        errno = found->fts_errno;
        if (found->fts_info == FTS_DNR || found->fts_info == FTS_NS || found->fts_info == FTS_ERR)
            going = errno == ENOENT || errno == ENOTDIR || refuse_unread(found->fts_path, fault);
        else if (found->fts_info != FTS_DP && found->fts_pathlen > skipped)
            file_add(self, found->fts_path + skipped, found->fts_statp);
        if (self->files.count > ATTACHED_FILES_LIMIT)
            going = fault_set(fault, FAULT_INPUT, "it has over %u files", ATTACHED_FILES_LIMIT);
    }
    if (walk)
        fts_close(walk);
    if (self->files.count > before)
        way_add(self, root);
    return going;
}

/* As ".*" does. What is before the first wildcard may lead anywhere, for a job in place. */
static bool matches_dot_folder(const char *pattern, const char *match)
{
    const char *slash = memrchr(pattern, '/', strcspn(pattern, WILDCARDS "\\"));
    char *names = mem_format("/%s/", match + (slash ? slash - pattern : 0));
    bool matches = strstr(names, "/./") || strstr(names, "/../");

    free(names);
    return matches;
}

/* A name may hold a bracket or star of its own. */
static bool matches_add(file_set_t *self, char *path, fault_t *fault)
{
    glob_t found = {0};
    bool going = tree_add(self, path, fault);

    if (strpbrk(path, WILDCARDS))
        glob(path, GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; going && i < found.gl_pathc; i++)
        if (!matches_dot_folder(path, found.gl_pathv[i]))
            going = tree_add(self, found.gl_pathv[i], fault);
    globfree(&found);
    return going;
}

static int file_order(const void *one, const void *other)
{
    return file_path_compare(((const set_file_t *)one)->path, ((const set_file_t *)other)->path);
}

static uint64_t name_mark(const set_file_t *file)
{
    return XXH3_64bits(file->path, strlen(file->path));
}

static uint64_t file_mark(const set_file_t *file)
{
    const struct stat *status = &file->status;
    const int64_t facts[] = {(int64_t)status->st_ino, status->st_size,
                             fs_nanoseconds(status->st_mtim), fs_nanoseconds(status->st_ctim)};

    return XXH3_64bits_withSeed(facts, sizeof facts, name_mark(file));
}

static void files_settle(file_set_t *self)
{
    set_file_t *all = self->files.at;
    size_t count = 0;

    if (self->files.count)
        qsort(all, self->files.count, sizeof *all, file_order);
    for (size_t i = 0; i < self->files.count; i++) {
        if (count > 0 && file_order(&all[count - 1], &all[i]) == 0)
            continue;
        all[count++] = all[i];
        if (!S_ISDIR(all[i].status.st_mode)) {
            self->mark += file_mark(&all[i]);
            self->size += (uint64_t)all[i].status.st_size;
        }
    }
    self->files.count = count;
}

bool file_set_list(file_set_t *self, int work, char *const *paths, fault_t *fault)
{
    bool going = fchdir(work) == 0 || refuse_unread(".", fault);

    for (; going && *paths; paths++)
        going = matches_add(self, *paths, fault);
    files_settle(self);
    return (chdir("/") == 0 || refuse_unread("/", fault)) && going;
}

void file_set_free(file_set_t *self)
{
    free(self->files.at);
    arena_clear(&self->arena);
    *self = (file_set_t){0};
}

bool file_set_covers(char *const *paths, const char *path)
{
    for (; *paths; paths++)
        if (strcmp(*paths, ".") == 0 || file_path_within(*paths, path) ||
            fnmatch(*paths, path, FNM_PATHNAME | FNM_PERIOD | FNM_LEADING_DIR) == 0)
            return true;
    return false;
}

sight_t file_set_sight(const file_set_t *self)
{
    sight_t sight = {0};
    int64_t latest = 0;

    for (size_t i = 0; i < self->files.count; i++) {
        const set_file_t *file = &self->files.at[i];
        int64_t changed = fs_nanoseconds(file->status.st_ctim);

        if (S_ISDIR(file->status.st_mode))
            continue;
        sight.names += name_mark(file);
        if (file->writer) {
            sight.open += name_mark(file) ^ file->status.st_ino;
            sight.open_size += (uint64_t)file->status.st_size;
            sight.rewrites |= file->writer == WRITER_REWRITES;
            continue;
        }
        sight.closed += file_mark(file);
        sight.closed_size += (uint64_t)file->status.st_size;
        if (changed > latest)
            sight.newest = sight.newest_names = 0;
        if (changed >= latest) {
            sight.newest |= 1UL << name_mark(file) % 64;
            sight.newest_names += name_mark(file);
        }
        latest = MAX(latest, changed);
    }
    return sight;
}
