#include "client/lib/attach/file_version.h"
#include "client/lib/connection/error.h"
#include "client/lib/connection/home.h"
#include "client/lib/image/image.h"
#include "common/base/fs.h"
#include "common/base/kernel_file.h"
#include "common/files/digest.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KEPT_FOR (7L * 24 * 3600) /* seconds since its last use */
#define LOCK_SUFFIX ".lock"
#define STAMP "stamp"

static bool folder_read(image_t *self, const char *folder)
{
    if (oci_is_layout(folder))
        return oci_read(self, folder);
    VECTOR_PUSH(self->layers, folder);
    return true;
}

static bool file_read(image_t *self)
{
    int64_t offset = sif_root_offset(self->path);

    if (offset >= 0)
        return image_unsquash(self, offset);
    if (offset < -1)
        return image_refuse(self, "its root file system is not plain SquashFS");

    const char *folder = image_untar(self, self->path, "archive");

    return folder && folder_read(self, folder);
}

static void old_stores_remove(arena_t *arena, const char *all)
{
    DIR *folder = opendir(all);
    struct stat status;

    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        const char *store = arena_format(arena, "%s/%s", all, entry->d_name);
        int lock = strchr(entry->d_name, '.')
                       ? -1
                       : fs_lock(arena_format(arena, "%s" LOCK_SUFFIX, store), false);

        if (lock >= 0 && fstat(lock, &status) == 0 && time(NULL) - status.st_mtime > KEPT_FOR)
            fs_remove_tree(store);
        fs_close_quietly(lock);
    }
    if (folder)
        closedir(folder);
}

/* Its bytes are read only where its version could miss a change. */
static bool file_identify(const char *path, digest_t *identity)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;

    if (fd < 0)
        return false;

    digester_t *digester = digester_new();
    bool known = fstat(fd, &status) == 0;

    if (known && file_version_settle(fd, &status))
        digester_add(digester, file_version_key(&status).bytes, sizeof(digest_key_t));
    else if (known)
        known = digester_add_file_in_threads(digester, fd, 0, (uint64_t)status.st_size);
    *identity = digester_finish(&digester);
    fs_close_quietly(fd);
    return known;
}

/* Nothing in a store is synced, so it does not outlast a restart of the machine. NULL with errno.
 */
static char *stamp_make(const image_t *self, bool is_layout)
{
    arena_t *arena = self->arena;
    digest_t identity;
    bool known =
        is_layout
            ? file_identify(arena_format(arena, "%s/index.json", self->path), &identity) ||
                  file_identify(arena_format(arena, "%s/manifest.json", self->path), &identity)
            : file_identify(self->path, &identity);

    return known ? arena_format(arena, "%s %s", digest_name(identity.bytes).text,
                                kernel_boot_id(arena))
                 : NULL;
}

static bool store_take(image_t *self, const char *stamp)
{
    const char *all = arena_format(self->arena, "%s.images", home_memos_folder(self->arena));

    self->store = arena_format(self->arena, "%s/%s", all,
                               digest_name(digest_of(self->path, strlen(self->path)).bytes).text);
    if (!fs_make_folders(all, 0700, error_fault()))
        return false;
    self->lock = fs_lock(arena_format(self->arena, "%s" LOCK_SUFFIX, self->store), true);
    if (self->lock < 0)
        return image_refuse(self, "cannot write in '%s': %m", all);
    futimens(self->lock, NULL);
    old_stores_remove(self->arena, all);
    self->is_unpacked = strcmp(kernel_file_read(self->arena, self->store, STAMP), stamp) == 0;
    return self->is_unpacked || ((fs_remove_tree(self->store) ||
                                  image_refuse(self, "cannot remove '%s': %m", self->store)) &&
                                 fs_make_folders(self->store, 0700, error_fault()));
}

bool image_open(image_t *self)
{
    struct stat status;

    if (stat(self->path, &status) != 0 || !(S_ISDIR(status.st_mode) || S_ISREG(status.st_mode)))
        return image_refuse(self, "it is neither a file nor a folder");
    if (S_ISDIR(status.st_mode) && !oci_is_layout(self->path))
        return folder_read(self, self->path);

    const char *stamp = stamp_make(self, S_ISDIR(status.st_mode));

    if (!stamp)
        return image_refuse(self, "it cannot be read: %m");
    if (!store_take(self, stamp))
        return false;
    if (!(S_ISDIR(status.st_mode) ? folder_read(self, self->path) : file_read(self))) {
        fs_remove_tree(self->store);
        return false;
    }
    return self->is_unpacked || fs_replace_file(arena_format(self->arena, "%s/" STAMP, self->store),
                                                stamp, strlen(stamp), 0600, error_fault());
}

void image_close(image_t *self)
{
    fs_close_quietly(self->lock);
    free(self->layers.at);
    free(self->variables.at);
}
