#include "client/lib/results/launch_image.h"

#include "client/lib/connection/bulk.h"
#include "common/base/fs.h"
#include "common/base/text.h"
#include "common/task/software_pack.h"
#include "common/task/software_unpack.h"

#include <stdlib.h>
#include <sys/mman.h>

typedef VECTOR(const char *) words_t;

static bool cannot_hold(void)
{
    return error_set(FAULT_FAILED, "cannot hold a pack of the job's image: %m");
}

static bool pack_append(void *fd, jm_bytes_t bytes)
{
    return fs_write_all(*(int *)fd, bytes.data, bytes.size) || cannot_hold();
}

static bool pack_unpack(const items_t *job, const Pb__SoftwarePack *pack, const char *root)
{
    if (pack->digest.len != DIGEST_SIZE)
        return error_set(FAULT_FAILED, "the job's image is malformed");

    int fd = memfd_create("pack", MFD_CLOEXEC);
    arena_t arena = {0};
    bool unpacked = (fd >= 0 || cannot_hold()) &&
                    bulk_get_blob(job->jm, job->info->id, pack->digest.data, pack_append, &fd) &&
                    software_unpack(&arena, root, fd, pack, error_fault());

    arena_clear(&arena);
    fs_close_quietly(fd);
    return unpacked;
}

bool launch_image_unpack(const items_t *job, const char *root)
{
    const Pb__SoftwareFolder *folder = job->info->spec->image->root;

    for (size_t i = 0; folder && i < folder->n_packs; i++)
        if (!pack_unpack(job, folder->packs[i], root))
            return false;
    return true;
}

static void words_add(words_t *words, const char *const *more)
{
    while (*more)
        VECTOR_PUSH(*words, *more++);
}

/* The copy is this task's own, so bubblewrap may make mount points in it. */
char **launch_image_command(arena_t *arena, const Pb__Image *image, const char *root,
                            const char *directory, char *const *argv)
{
    words_t words = {0};

    words_add(&words, WORDS("/usr/bin/bwrap", "--bind", root, "/", "--dev-bind", "/dev", "/dev"));
    for (const char *const *path = WORDS("/proc", "/tmp", "/var/tmp", directory); *path; path++)
        words_add(&words, WORDS("--bind-try", *path, *path));
    for (const char *const *path = WORDS(IMAGE_HOST_FILES); *path; path++)
        words_add(&words, WORDS("--ro-bind-try", *path, *path));
    words_add(&words, WORDS("--remount-ro", "/", "--chdir", directory, "--"));
    for (size_t i = 0; i < image->n_launcher; i++)
        VECTOR_PUSH(words, image->launcher[i]);
    words_add(&words, (const char *const *)argv);
    VECTOR_PUSH(words, NULL);

    char **kept = arena_copy(arena, words.at, words.count * sizeof *words.at);

    free(words.at);
    return kept;
}
