#include "worker/guardian/sandbox/software_match.h"

#include "common/files/directory_id.h"
#include "common/files/file_path.h"
#include "common/files/python_packages.h"
#include "common/files/system_libraries.h"

#include <fcntl.h>
#include <gnu/libc-version.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    guardian_t *guardian;
    const Pb__Software *software;
    arena_t *arena;
    software_lacks_t *lacks;
    fault_t *fault;
    system_libraries_t system;
} matcher_t;

#define refuse(self, ...) fault_set((self)->fault, FAULT_FAILED, __VA_ARGS__)

static bool has_file(const Pb__FileStamp *stamp)
{
    struct stat status;

    return stat(stamp->path, &status) == 0 && (uint64_t)status.st_size == stamp->size &&
           status.st_mtime == stamp->modified &&
           faccessat(AT_FDCWD, stamp->path, R_OK, AT_EACCESS) == 0;
}

static bool has_folder(const matcher_t *self, const Pb__SoftwareFolder *folder)
{
    fault_t ignored;

    for (size_t i = 0; i < folder->n_paths; i++) {
        const char *path = folder->paths[i];
        const Pb__DirectoryId *id = directory_id_read(self->arena, path, &ignored);

        if (!id || !folder->id || !directory_id_match(id, folder->id) ||
            faccessat(AT_FDCWD, path, R_OK | X_OK, AT_EACCESS) != 0 ||
            sandbox_hides(self->guardian, path))
            return false;
    }
    return true;
}

static bool folder_holds(const Pb__SoftwareFolder *folder, const char *path)
{
    for (size_t i = 0; i < folder->n_paths; i++)
        if (file_path_within(folder->paths[i], path))
            return true;
    return false;
}

static bool copy_holds(const matcher_t *self, const char *path)
{
    for (size_t i = 0; i < self->lacks->folders.count; i++)
        if (folder_holds(self->lacks->folders.at[i], path))
            return true;
    return false;
}

/* What the job's Python leads to here, or NULL. */
static const char *python_name(const matcher_t *self)
{
    char real[PATH_MAX];

    return realpath(self->software->python, real) ? arena_string(self->arena, basename(real))
                                                  : NULL;
}

static bool python_differs(const matcher_t *self)
{
    return *self->software->python &&
           strcmp(python_name(self) ?: "", self->software->python_name) != 0;
}

static bool python_refuse(const matcher_t *self)
{
    const Pb__Software *software = self->software;
    const char *name = python_name(self);

    return name ? refuse(self, "its '%s' is %s, and the job's is %s", software->python, name,
                         software->python_name)
                : refuse(self, "it has no '%s'", software->python);
}

static bool folder_require(const matcher_t *self, const Pb__SoftwareFolder *folder)
{
    VECTOR_PUSH(self->lacks->folders, folder);
    return folder->n_packs ||
           refuse(self,
                  "it lacks '%s', which was not sent since no worker seemed to need it "
                  "(--environment PATH always sends)",
                  folder->paths[0]);
}

/* A venv's copy has its interpreter in it, so it also serves where the venv is shared and the
 * system's Python is another. */
static bool folder_match(const matcher_t *self, const Pb__SoftwareFolder *folder)
{
    bool replaces_python =
        folder->n_packs && folder_holds(folder, self->software->python) && python_differs(self);

    return (!replaces_python && !copy_holds(self, folder->paths[0]) && has_folder(self, folder)) ||
           folder_require(self, folder);
}

static bool folders_match(const matcher_t *self)
{
    const Pb__Software *software = self->software;

    for (size_t i = 0; i < software->n_folders; i++) {
        const Pb__SoftwareFolder *folder = software->folders[i];

        if (folder->n_paths && !folder->interpreter && !folder_match(self, folder))
            return false;
    }
    if (!copy_holds(self, software->python))
        return !python_differs(self) || python_refuse(self);
    for (size_t i = 0; i < software->n_folders; i++) {
        const Pb__SoftwareFolder *folder = software->folders[i];

        if (folder->n_paths && folder->interpreter && !has_file(folder->interpreter) &&
            !folder_require(self, folder))
            return false;
    }
    return true;
}

/* One that it lacks cannot be imported, which no task can overlook. */
static bool packages_match(const matcher_t *self)
{
    const Pb__Software *software = self->software;
    python_packages_t own = {0};
    bool same = true;

    for (size_t i = 0; i < software->n_sites; i++)
        python_packages_add(&own, self->arena, software->sites[i]);
    for (size_t i = 0; same && i < software->n_packages; i++) {
        const char *wanted = software->packages[i], *found = python_packages_find(&own, wanted);

        same = !found || strcmp(found, wanted) == 0 ||
               refuse(self, "its Python has %s, and the job's has %s", found, wanted);
    }
    free(own.at);
    return same;
}

static bool glibc_suffices(const matcher_t *self, const char *needed, const char *user)
{
    return strverscmp(needed, gnu_get_libc_version()) <= 0 ||
           refuse(self, "it has glibc %s, and '%s' needs %s", gnu_get_libc_version(), user, needed);
}

static bool has_system_library(matcher_t *self, const Pb__SharedLibrary *library)
{
    elf_file_t file;

    if (!system_libraries_find(&self->system, self->arena, library->name, &file))
        return false;
    for (size_t i = 0; i < library->n_versions; i++) {
        const elf_name_t *version = file.defined_versions;

        while (version && strcmp(version->text, library->versions[i]) != 0)
            version = version->next;
        if (!version)
            return false;
    }
    return true;
}

/* Most of the system's libraries that a Python environment names are never loaded. So one that
 * cannot run here is left out, and fails only the import that needs it. */
static bool library_match(matcher_t *self, const Pb__SharedLibrary *library)
{
    const Pb__Software *software = self->software;
    const Pb__FileStamp *file = library->file;
    bool is_sent = software->library_files && software->library_files->n_packs;

    if (strchr(library->name, '/') || !*library->name || !file_path_is_plain(library->name))
        return refuse(self, "it cannot load a library called '%s'", library->name);
    if (file && has_file(file) && !sandbox_hides(self->guardian, file->path)) {
        if (self->guardian->job.spec->shipped)
            VECTOR_PUSH(self->lacks->own_folders, file_path_folder(self->arena, file->path));
        return true;
    }
    if (!file && has_system_library(self, library))
        return true;
    if (!glibc_suffices(self, library->glibc, library->name))
        return !file && *software->python;
    VECTOR_PUSH(self->lacks->libraries, library->name);
    if (file && !has_file(file) && faccessat(AT_FDCWD, file->path, R_OK, AT_EACCESS) == 0)
        VECTOR_PUSH(self->lacks->displaced, library);
    return is_sent ||
           refuse(self, "it lacks '%s', which was not sent since no worker seemed to need it",
                  file ? file->path : library->name);
}

bool software_match(guardian_t *guardian, software_lacks_t *lacks, fault_t *fault)
{
    const Pb__Software *software = guardian->job.spec->software;
    matcher_t self = {guardian, software, &guardian->software.arena, lacks, .fault = fault};
    bool suits = glibc_suffices(&self, software->glibc, software->glibc_user) &&
                 folders_match(&self) && packages_match(&self);

    for (size_t i = 0; suits && i < software->n_libraries; i++)
        suits = library_match(&self, software->libraries[i]);
    free(self.system.cache.at);
    return suits;
}

void software_lacks_free(const software_lacks_t *self)
{
    free(self->folders.at);
    free(self->libraries.at);
    free(self->own_folders.at);
    free(self->displaced.at);
}
