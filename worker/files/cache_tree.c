#include "worker/files/cache_tree.h"

#include "common/base/fs.h"
#include "common/base/kernel_file.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

cache_seal_t cache_tree_seal(const char *tree)
{
    char *path = mem_format("%s/" CACHE_TREE_SEAL, tree);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    cache_seal_t seal;

    if (fd < 0 || !fs_read_at(fd, &seal, sizeof seal, 0))
        seal = (cache_seal_t){0};
    fs_close_quietly(fd);
    free(path);
    return seal;
}

/* workerd may remove it between any two steps, until the lock is taken. */
int cache_tree_hold(const char *tree)
{
    for (struct stat status; mkdir(tree, S_IRWXU) == 0 || errno == EEXIST;) {
        int fd = open(tree, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

        if (fd < 0 && errno == ENOENT)
            continue;
        if (fd < 0 || flock(fd, LOCK_SH) != 0 || fstat(fd, &status) != 0) {
            fs_close_quietly(fd);
            break;
        }
        if (status.st_nlink > 0) {
            futimens(fd, NULL);
            return fd;
        }
        close(fd);
    }
    return -1;
}

static uint64_t boot_hash(void)
{
    arena_t arena = {0};
    const char *id = kernel_boot_id(&arena);
    uint64_t hash = XXH3_64bits(id, strlen(id));

    arena_clear(&arena);
    return hash;
}

/* Not by ctime, which moves whenever another tree takes a file or lets go of it. */
cache_seal_t cache_tree_measure(const char *tree)
{
    char *tops[] = {mem_format("%s/" CACHE_TREE_FILES, tree),
                    mem_format("%s/" CACHE_TREE_LISTS, tree), NULL};
    FTS *walk = fts_open(tops, FTS_PHYSICAL, NULL); /* which is quicker for changing directory */
    cache_seal_t seal = {.fingerprint = boot_hash()};

    for (const FTSENT *entry; walk && (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_DP || entry->fts_info == FTS_NS)
            continue;

        const struct stat *status = entry->fts_statp;
        const int64_t facts[] = {(int64_t)status->st_ino, status->st_size, status->st_mode,
                                 fs_nanoseconds(status->st_mtim)};

        seal.fingerprint += XXH3_64bits(facts, sizeof facts);
        seal.size += (uint64_t)status->st_blocks * S_BLKSIZE;
    }
    if (walk)
        fts_close(walk);
    free(tops[0]);
    free(tops[1]);
    return seal;
}

typedef struct {
    char *tree;
    int lock;
} removal_t;

static void *removal_run(void *context)
{
    removal_t *self = context;

    fs_remove_tree(self->tree);
    close(self->lock);
    free(self->tree);
    free(self);
    return NULL;
}

/* The thread takes no signals, which are for the loop. */
static void removal_start(removal_t *self)
{
    sigset_t all, before;
    pthread_t thread;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&thread, NULL, removal_run, self) == 0)
        pthread_detach(thread);
    else
        removal_run(self);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

bool cache_tree_remove(const char *tree)
{
    int fd = open(tree, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct stat status;
    bool is_taken = fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0 && fstat(fd, &status) == 0 &&
                    status.st_nlink > 0 && /* or the name may be a new tree's by now */
                    (unlinkat(fd, CACHE_TREE_SEAL, 0) == 0 || errno == ENOENT);

    if (is_taken)
        removal_start(mem_copy(&(removal_t){mem_string(tree), fd}, sizeof(removal_t)));
    else
        fs_close_quietly(fd);
    return is_taken;
}
