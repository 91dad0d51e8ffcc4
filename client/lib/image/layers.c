/* Follows "Whiteouts" in layer.md of the OCI image specification. It never follows a link. */
#include "client/lib/image/image.h"
#include "client/lib/software/walk.h"
#include "common/base/text.h"
#include "common/task/manifest.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WHITEOUT ".wh."
#define OPAQUE WHITEOUT WHITEOUT ".opq"
#define FEW_NAMES 4 /* a file with more, such as busybox, is sent once, with links to it */

typedef struct {
    dev_t device;
    ino_t inode;
    char *target;
} sent_file_t;

typedef struct {
    const image_t *image;
    software_pieces_t *pieces;
    VECTOR(sent_file_t) many_named;
} walk_t;

static bool exists(const char *folder, const char *prefix, const char *name, struct stat *status)
{
    char *path = mem_format("%s/%s%s", folder, prefix, name);
    bool found = lstat(path, status) == 0;

    free(path);
    return found;
}

static void file_add(walk_t *self, char *path, const char *source, const struct stat *status)
{
    for (size_t i = 0; status->st_nlink > FEW_NAMES && i < self->many_named.count; i++)
        if (self->many_named.at[i].inode == status->st_ino &&
            self->many_named.at[i].device == status->st_dev) {
            software_pieces_add_name(self->pieces, path, self->many_named.at[i].target);
            return;
        }
    if (status->st_nlink > FEW_NAMES)
        VECTOR_PUSH(self->many_named, (sent_file_t){status->st_dev, status->st_ino,
                                                    arena_format(self->image->arena, "/%s", path)});
    software_pieces_add_file(self->pieces, path, source, status);
}

/* Devices, and files that the user cannot read, are left out. */
static void leaf_add(walk_t *self, char *path, const char *source, const struct stat *status)
{
    char target[PATH_MAX] = "";

    if (S_ISLNK(status->st_mode) && readlink(source, target, sizeof target - 1) > 0)
        software_pieces_add_name(self->pieces, path, arena_string(self->image->arena, target));
    else if (S_ISREG(status->st_mode) && access(source, R_OK) == 0)
        file_add(self, path, source, status);
}

static bool folder_walk(walk_t *self, const char *path, const image_texts_t *folders);

/* `parents` are the layers' folders that show through here, the highest first. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as PATH_MAX allows */
static bool entry_walk(walk_t *self, char *path, const image_texts_t *parents)
{
    const char *name = basename(path);
    image_texts_t folders = {0};
    struct stat status;

    for (size_t i = 0; i < parents->count; i++) {
        if (exists(parents->at[i], "", name, &status)) {
            const char *source = arena_format(self->image->arena, "%s/%s", parents->at[i], name);

            if (!S_ISDIR(status.st_mode)) {
                if (folders.count == 0)
                    leaf_add(self, path, source, &status);
                break;
            }
            VECTOR_PUSH(folders, source);
        }
        if (exists(parents->at[i], WHITEOUT, name, &status))
            break;
    }
    if (folders.count > 0)
        software_pieces_add_name(self->pieces, path, NULL);

    bool going =
        text_is_among(path, WORDS("dev", "proc", "sys")) || folder_walk(self, path, &folders);

    free(folders.at);
    return going;
}

static void names_add(const walk_t *self, const char *path, image_texts_t *names)
{
    DIR *folder = opendir(path);

    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (!text_is_among(entry->d_name, WORDS(".", "..")) &&
            strncmp(entry->d_name, WHITEOUT, strlen(WHITEOUT)) != 0)
            VECTOR_PUSH(*names, arena_string(self->image->arena, entry->d_name));
    if (folder)
        closedir(folder);
}

static int text_compare(const void *one, const void *other)
{
    return strcmp(*(const char *const *)one, *(const char *const *)other);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool folder_walk(walk_t *self, const char *path, const image_texts_t *folders)
{
    image_texts_t names = {0}, showing = {.at = folders->at};
    struct stat status;
    bool going = self->pieces->count <= ATTACHED_FILES_LIMIT ||
                 image_refuse(self->image, "it has over %u files", ATTACHED_FILES_LIMIT);

    for (bool is_opaque = false; !is_opaque && showing.count < folders->count; showing.count++) {
        names_add(self, folders->at[showing.count], &names);
        is_opaque = exists(folders->at[showing.count], "", OPAQUE, &status);
    }
    if (names.count > 0)
        qsort(names.at, names.count, sizeof *names.at, text_compare);
    for (size_t i = 0; going && i < names.count; i++)
        if (i == 0 || strcmp(names.at[i - 1], names.at[i]) != 0)
            going = entry_walk(
                self,
                arena_format(self->image->arena, "%s%s%s", path, *path ? "/" : "", names.at[i]),
                &showing);
    free(names.at);
    return going;
}

bool layers_walk(const image_t *image, software_pieces_t *pieces)
{
    walk_t self = {image, .pieces = pieces};
    image_texts_t tops = {0};

    for (size_t i = image->layers.count; i-- > 0;)
        VECTOR_PUSH(tops, image->layers.at[i]);

    bool walked = folder_walk(&self, "", &tops);

    free(tops.at);
    free(self.many_named.at);
    return walked && (pieces->count > 0 || image_refuse(image, "it is empty"));
}
