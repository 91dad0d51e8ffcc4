#include "worker/guardian/sandbox/software_copy.h"

#include "common/base/clock.h"
#include "common/base/fs.h"
#include "common/base/log.h"
#include "worker/files/cache_tree.h"
#include "worker/files/unpack.h"
#include "worker/guardian/files/cache_access.h"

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
    char *path = arena_format(&guardian->job.arena, "%s" CACHE_TREE_SUFFIX, stem);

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

static bool packs_unpack(const copier_t *self, int top)
{
    const Pb__SoftwareFolder *folder = self->folder;
    cache_entry_t *blobs = mem_zeroed(folder->n_packs * sizeof *blobs);
    bool going = true;

    for (size_t i = 0; i < folder->n_packs; i++)
        if (folder->packs[i]->digest.len == DIGEST_SIZE)
            memcpy(&blobs[i].digest, folder->packs[i]->digest.data, DIGEST_SIZE);
    cache_access_request(self->guardian, blobs, folder->n_packs);
    for (size_t i = 0; going && i < folder->n_packs; i++) {
        int fd = pack_open(self, &blobs[i]);

        going = fd >= 0 && unpack_software(top, fd, folder->packs[i], self->fault);
        fs_close_quietly(fd);
    }
    free(blobs);
    return going && cache_access_await(self->guardian, self->fault);
}

static bool seal_write(const copier_t *self, cache_seal_t seal)
{
    return pwrite(self->seal, &seal, sizeof seal, 0) == sizeof seal || cannot_keep(self);
}

static bool files_make(const copier_t *self, cache_seal_t *seal)
{
    if (!seal_write(self, (cache_seal_t){.size = self->folder->size}))
        return false;

    int top =
        fs_remove_tree(self->files) && mkdir(self->files, 0) == 0 && chmod(self->files, 0755) == 0
            ? open(self->files, O_PATH | O_DIRECTORY | O_CLOEXEC)
            : -1;
    bool made = top >= 0 ? packs_unpack(self, top) : cannot_keep(self);

    fs_close_quietly(top);
    if (!made) {
        fs_remove_tree(self->files);
        return false;
    }
    *seal = cache_tree_measure(self->files);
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

    bool is_whole =
        seal.fingerprint && cache_tree_measure(self->files).fingerprint == seal.fingerprint;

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
    char *path = arena_format(&self->guardian->job.arena, "%s/" CACHE_TREE_SEAL, self->tree);

    while ((self->seal = fs_lock(path, false)) < 0)
        if (!(errno == EWOULDBLOCK ? pause_briefly(self) : cannot_keep(self)))
            return false;
    return true;
}

bool software_copy_open(software_copy_t *self, guardian_t *guardian,
                        const Pb__SoftwareFolder *folder, fault_t *fault)
{
    copier_t copier = {guardian, folder, tree_path(guardian, folder), .seal = -1, .fault = fault};

    copier.files = arena_format(&guardian->job.arena, "%s/" CACHE_TREE_FILES, copier.tree);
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
