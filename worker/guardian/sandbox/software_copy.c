#include "worker/guardian/sandbox/software_copy.h"

#include "common/base/clock.h"
#include "common/base/fs.h"
#include "common/base/log.h"
#include "common/task/software_unpack.h"
#include "worker/files/cache_tree.h"
#include "worker/files/pack_list.h"
#include "worker/guardian/files/cache_access.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PAUSE (2 * MILLISECOND)

typedef struct {
    guardian_t *guardian;
    const Pb__SoftwareFolder *folder;
    const char *tree, *files;
    int seal;
    fault_t *fault;
} copier_t;

static bool cannot_keep(const copier_t *self)
{
    return fault_set(self->fault, FAULT_FAILED,
                     "the worker cannot keep the job's software in '%s': %m",
                     self->guardian->cache);
}

static bool pause_briefly(const copier_t *self)
{
    usleep(PAUSE);
    return cache_access_may_go_on(self->guardian, self->fault);
}

/* Its packs alone say what is in it. */
static const char *tree_path(guardian_t *guardian, const Pb__SoftwareFolder *folder)
{
    Pb__SoftwareFolder contents = PB__SOFTWARE_FOLDER__INIT;
    bytes_t encoded = {0};

    contents.packs = folder->packs;
    contents.n_packs = folder->n_packs;
    wire_encode(&contents, &encoded);

    char *stem = cache_access_path(
        guardian, &(cache_entry_t){.digest = digest_of(encoded.at, encoded.count)});
    char *path = arena_format(&guardian->software.arena, "%s" CACHE_TREE_SUFFIX, stem);

    free(stem);
    free(encoded.at);
    return path;
}

/* Without waiting for those after it, so that it is unpacked while they come. */
static int pack_open(const copier_t *self, const cache_entry_t *blob)
{
    guardian_t *guardian = self->guardian;
    char *path = cache_access_path(guardian, blob);
    bool going = cache_access_may_go_on(guardian, self->fault);

    while (going && guardian->preparation.waiting && access(path, F_OK) != 0)
        going = pause_briefly(self);
    free(path);
    if (!going)
        return -1;

    int fd = cache_access_open_if_here(guardian, blob, self->fault);

    return fd >= 0 ? fd : cache_access_open(guardian, blob, self->fault);
}

static bool pack_unpack(const copier_t *self, const Pb__SoftwarePack *pack,
                        const cache_entry_t *blob)
{
    arena_t arena = {0};
    int fd = pack_open(self, blob);
    const Pb__Manifest *list =
        fd >= 0 ? software_unpack(&arena, self->files, fd, pack, self->fault) : NULL;
    bool unpacked = list && (pack_list_write(self->tree, pack, list) || cannot_keep(self));

    fs_close_quietly(fd);
    arena_clear(&arena);
    return unpacked;
}

static bool packs_unpack(const copier_t *self, Pb__SoftwarePack *const *packs, size_t count)
{
    cache_entry_t *blobs = mem_zeroed((count + 1) * sizeof *blobs);
    bool going = true;

    for (size_t i = 0; i < count; i++)
        if (packs[i]->digest.len == DIGEST_SIZE)
            memcpy(&blobs[i].digest, packs[i]->digest.data, DIGEST_SIZE);
    cache_access_request(self->guardian, blobs, count);
    for (size_t i = 0; going && i < count; i++)
        going = pack_unpack(self, packs[i], &blobs[i]);
    free(blobs);
    return going && cache_access_await(self->guardian, self->fault);
}

static bool tree_is_whole(const char *tree, cache_seal_t seal)
{
    return seal.fingerprint && cache_tree_measure(tree).fingerprint == seal.fingerprint;
}

/* Of this user's sealed trees, the one that has most of the packs, or NULL. Their names differ from
 * this one's only after the first dot. */
static const char *relative_find(const copier_t *self)
{
    arena_t *arena = &self->guardian->software.arena;
    const char *name = basename(self->tree), *best = NULL;
    DIR *cache = opendir(self->guardian->cache);
    size_t most = 0;

    for (const struct dirent *entry; cache && (entry = readdir(cache));) {
        if (strncmp(entry->d_name, name, strcspn(name, ".") + 1) != 0 ||
            !strstr(entry->d_name, CACHE_TREE_SUFFIX))
            continue;

        const char *tree = arena_format(arena, "%s/%s", self->guardian->cache, entry->d_name);
        size_t count = 0;

        for (size_t i = 0; i < self->folder->n_packs; i++)
            count += pack_list_exists(tree, self->folder->packs[i]);
        if (count > most && cache_tree_seal(tree).fingerprint) {
            best = tree;
            most = count;
        }
    }
    if (cache)
        closedir(cache);
    return best;
}

static bool folder_renew(const copier_t *self, const char *name)
{
    const char *path = arena_format(&self->guardian->software.arena, "%s/%s", self->tree, name);

    return (fs_remove_tree(path) && mkdir(path, 0) == 0 && chmod(path, 0755) == 0) ||
           cannot_keep(self);
}

/* `relative` is a whole tree, or NULL. Packs that it has are neither fetched nor read. */
static bool files_fill(const copier_t *self, const char *relative)
{
    VECTOR(Pb__SoftwarePack *) lacking = {0};
    VECTOR(Pb__FileEntry *) shared = {0};
    arena_t arena = {0};
    bool going = folder_renew(self, CACHE_TREE_FILES) && folder_renew(self, CACHE_TREE_LISTS);

    for (size_t i = 0; going && i < self->folder->n_packs; i++) {
        Pb__SoftwarePack *pack = self->folder->packs[i];
        const Pb__Manifest *list = relative ? pack_list_read(&arena, relative, pack) : NULL;

        if (!list)
            VECTOR_PUSH(lacking, pack);
        else
            going = pack_list_write(self->tree, pack, list) || cannot_keep(self);
        for (size_t place = 0; list && place < list->n_entries; place++)
            if (list->entries[place]->kind != PB__FILE_ENTRY__KIND__REMOVED)
                VECTOR_PUSH(shared, list->entries[place]);
    }
    going =
        going && packs_unpack(self, lacking.at, lacking.count) &&
        (shared.count == 0 ||
         software_unpack_from(self->files, arena_format(&arena, "%s/" CACHE_TREE_FILES, relative),
                              shared.at, shared.count, self->fault));
    free(lacking.at);
    free(shared.at);
    arena_clear(&arena);
    return going;
}

static bool seal_write(const copier_t *self, cache_seal_t seal)
{
    return pwrite(self->seal, &seal, sizeof seal, 0) == sizeof seal || cannot_keep(self);
}

/* Should another slot find the relative damaged meanwhile, it breaks that seal before all else. */
static bool files_fill_with_help(const copier_t *self)
{
    const char *relative = relative_find(self);
    int hold = relative ? cache_tree_hold(relative) : -1;
    cache_seal_t seal = hold >= 0 ? cache_tree_seal(relative) : (cache_seal_t){0};
    bool serves = tree_is_whole(relative, seal);
    bool filled = files_fill(self, serves ? relative : NULL);

    if (serves && cache_tree_seal(relative).fingerprint != seal.fingerprint)
        filled = files_fill(self, NULL);
    fs_close_quietly(hold);
    return filled;
}

static bool files_make(const copier_t *self, cache_seal_t *seal)
{
    if (!seal_write(self, (cache_seal_t){.size = self->folder->size}))
        return false;
    if (!files_fill_with_help(self)) {
        fs_remove_tree(self->files);
        return false;
    }
    *seal = cache_tree_measure(self->tree);
    return true;
}

/* It is looked over once for each job, and not by each slot. */
static bool files_ensure(const copier_t *self)
{
    const guardian_job_t *ids = &self->guardian->job.ids;
    uint64_t job = ids->id ^ ids->serial << 32 ^ (uint64_t)getppid() << 44;
    cache_seal_t seal = cache_tree_seal(self->tree);

    if (seal.fingerprint && seal.checked_for == job && access(self->files, F_OK) == 0)
        return true;

    bool is_whole = tree_is_whole(self->tree, seal);

    if (seal.fingerprint && !is_whole)
        log_info("'%s' may have changed, and is unpacked again", self->files);
    if (!is_whole && !files_make(self, &seal))
        return false;
    seal.checked_for = job;

    bool sealed = seal_write(self, seal);

    if (!is_whole)
        cache_access_announce(self->guardian, seal.size);
    return sealed;
}

static bool turn_take(copier_t *self)
{
    char *path = arena_format(&self->guardian->software.arena, "%s/" CACHE_TREE_SEAL, self->tree);

    while ((self->seal = fs_lock(path, false)) < 0)
        if (!(errno == EWOULDBLOCK ? pause_briefly(self) : cannot_keep(self)))
            return false;
    return true;
}

bool software_copy_open(software_copy_t *self, guardian_t *guardian,
                        const Pb__SoftwareFolder *folder, fault_t *fault)
{
    copier_t copier = {guardian, folder, tree_path(guardian, folder), .seal = -1, .fault = fault};

    copier.files = arena_format(&guardian->software.arena, "%s/" CACHE_TREE_FILES, copier.tree);
    *self = (software_copy_t){copier.files, cache_tree_hold(copier.tree), -1};

    bool opened =
        (self->hold >= 0 || cannot_keep(&copier)) && turn_take(&copier) && files_ensure(&copier) &&
        ((self->files = open(self->path, O_PATH | O_CLOEXEC)) >= 0 || cannot_keep(&copier));

    fs_close_quietly(copier.seal);
    if (!opened)
        software_copy_close(self);
    return opened;
}

bool software_copy_is_replaced(const software_copy_t *self)
{
    struct stat status;

    return fstat(self->files, &status) != 0 || status.st_nlink == 0;
}

void software_copy_close(const software_copy_t *self)
{
    fs_close_quietly(self->files);
    fs_close_quietly(self->hold);
}
