#include "client/lib/software/software.h"

#include "common/base/fs.h"
#include "common/base/text.h"
#include "common/files/file_path.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void software_free(software_t *self)
{
    free(self->folders.at);
    free(self->sites.at);
    free(self->packages.at);
}

const char *software_variable(const software_t *self, const char *name)
{
    size_t length = strlen(name);

    for (char *const *entry = self->variables; *entry; entry++)
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return *entry + length + 1;
    return "";
}

char *software_real(const software_t *self, const char *path)
{
    char real[PATH_MAX];

    return realpath(path, real) ? arena_string(self->arena, real) : NULL;
}

/* Links stay, since an environment's scripts name it as its maker did. */
char *software_absolute(const software_t *self, const char *path)
{
    const char *here = *path == '/' ? "/" : software_real(self, ".") ?: "/";

    return arena_format(self->arena, "/%s",
                        file_path_resolve(self->arena, here + 1, path + strspn(path, "/")) ?: "");
}

char *software_parent(const software_t *self, const char *path)
{
    return arena_format(self->arena, "/%s", file_path_folder(self->arena, path + 1));
}

bool software_has(const software_t *self, const char *folder, const char *name)
{
    return access(arena_format(self->arena, "%s/%s", folder, name), F_OK) == 0;
}

char *software_text(const software_t *self, const char *path)
{
    bytes_t bytes = {0};
    struct stat status;
    fault_t ignored;
    bool read = stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
                fs_read_file(path, MIB, &bytes, &ignored);
    char *text = arena_string(self->arena, read ? (char *)bytes.at : "");

    free(bytes.at);
    return text;
}

bool software_holds_home(const software_t *self, const char *real)
{
    return file_path_within(real, software_real(self, getenv("HOME") ?: "/") ?: "/");
}

bool software_is_systems(const char *real)
{
    const char *const *folder = WORDS("/bin", "/sbin", "/lib", "/lib64", "/usr/bin", "/usr/sbin",
                                      "/usr/lib", "/usr/lib64", "/usr/include");

    while (*folder && !file_path_within(*folder, real))
        folder++;
    return *folder || text_is_among(real, WORDS("/", "/usr", "/usr/local"));
}

const software_folder_t *software_folder_of(const software_t *self, const char *real)
{
    const software_folder_t *innermost = NULL;

    for (size_t i = 0; i < self->folders.count; i++) {
        const software_folder_t *folder = &self->folders.at[i];

        if (file_path_within(folder->real, real) &&
            (!innermost || strlen(folder->real) > strlen(innermost->real)))
            innermost = folder;
    }
    return innermost;
}

void software_add_folder(software_t *self, const char *path, software_kind_t kind)
{
    const char *real = software_real(self, path);
    const software_folder_t *outer = real ? software_folder_of(self, real) : NULL;

    if (real && software_has(self, real, ".") && !(outer && strcmp(outer->real, real) == 0))
        VECTOR_PUSH(self->folders, (software_folder_t){software_absolute(self, path), real, kind});
}

Pb__FileStamp *software_stamp(const software_t *self, const char *path)
{
    Pb__FileStamp *stamp = WIRE_NEW(self->arena, file_stamp);
    struct stat status = {0};

    stat(path, &status);
    stamp->path = (char *)path;
    stamp->size = (uint64_t)status.st_size;
    stamp->modified = status.st_mtime;
    return stamp;
}
