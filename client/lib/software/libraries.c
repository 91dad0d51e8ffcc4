#include "client/lib/software/libraries.h"

#include "client/lib/software/walk.h"
#include "common/files/system_libraries.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* glibc's parts fit only each other, and Octave's only the Octave that loads them. */
#define WORKERS_OWN                                                                                \
    "@(ld-*|ld64|lib@(c|m|mvec|dl|pthread|rt|util|resolv|anl|octave|octinterp|octmex)).so.*"

/* The wheel's own copies include the manager's, which no task loads, so they bar no worker. */
#define WHEELS_LIBRARIES "*/lib/jmcluster/*"

typedef struct {
    const char *path;
    elf_file_t file;
} binary_t;

typedef struct {
    const software_t *software;
    system_libraries_t system;
    VECTOR(const char *) inside; /* the names of the libraries in the folders, sorted */
    VECTOR(binary_t) binaries;
    VECTOR(const char *) sought; /* by the latest binaries, which all search alike */
    VECTOR(Pb__SharedLibrary *) libraries;
    software_pieces_t *files;
} search_t;

static int text_compare(const void *one, const void *other)
{
    return strcmp(*(char *const *)one, *(char *const *)other);
}

static void binary_note(search_t *self, const char *path, Pb__Software *message)
{
    binary_t binary = {.path = path};

    if (!system_libraries_can_load(self->software->arena, path, &binary.file))
        return;
    VECTOR_PUSH(self->binaries, binary);
    if (strverscmp(elf_file_glibc(&binary.file), message->glibc) > 0 &&
        fnmatch(WHEELS_LIBRARIES, path, 0) != 0) {
        message->glibc = elf_file_glibc(&binary.file);
        message->glibc_user = (char *)path;
    }
}

static void pieces_note(search_t *self, const software_pieces_t *pieces, Pb__Software *message)
{
    for (size_t i = 0; i < pieces->count; i++) {
        const software_piece_t *piece = &pieces->at[i];
        const char *path = piece->entry.path, *name = basename(path), *suffix = strstr(name, ".so");
        bool is_library = suffix && (!suffix[3] || suffix[3] == '.');

        if (is_library)
            VECTOR_PUSH(self->inside, name);
        if (piece->source && !piece->entry.offset && (is_library || strncmp(path, "bin/", 4) == 0))
            binary_note(self, piece->source, message);
    }
}

static const char *list_search(const search_t *self, const binary_t *user, const char *list,
                               const char *name, elf_file_t *file)
{
    const software_t *software = self->software;
    char *rest = list && *list ? arena_string(software->arena, list) : NULL;

    for (const char *folder; (folder = strsep(&rest, ":"));) {
        size_t origin = strcspn(folder, "/");
        bool is_relative = fnmatch("$?({)ORIGIN?(})?(/*)", folder, FNM_EXTMATCH) == 0;
        const char *start =
            is_relative ? software_parent(software, software_real(software, user->path) ?: "/")
                        : "";
        const char *real = software_real(
            software, arena_format(software->arena, "%s%s", start, folder + is_relative * origin));
        char *path = real ? arena_format(software->arena, "%s/%s", real, name) : NULL;

        if (path && system_libraries_can_load(software->arena, path, file))
            return path;
    }
    return NULL;
}

/* In the order of ld.so(8). */
static const char *library_search(search_t *self, const binary_t *user, const char *name,
                                  elf_file_t *file)
{
    const binary_t *first = &self->binaries.at[0];
    const char *variable = software_variable(self->software, "LD_LIBRARY_PATH"), *path = NULL;

    if (!user->file.runpath)
        path = list_search(self, user, user->file.rpath, name, file)
                   ?: list_search(self, first, first->file.rpath, name, file);
    return path ?: list_search(self, user, variable, name, file)
        ?: list_search(self, user, user->file.runpath, name, file)
        ?: system_libraries_find(&self->system, self->software->arena, name, file);
}

static Pb__SharedLibrary *library_named(const search_t *self, const char *name)
{
    for (size_t i = 0; i < self->libraries.count; i++)
        if (strcmp(self->libraries.at[i]->name, name) == 0)
            return self->libraries.at[i];
    return NULL;
}

static bool was_sought(search_t *self, const char *name)
{
    for (size_t i = 0; i < self->sought.count; i++)
        if (strcmp(self->sought.at[i], name) == 0)
            return true;
    VECTOR_PUSH(self->sought, name);
    return false;
}

/* Its name alone does not tell: a package may bring a private copy of one of the system's. */
static bool travels_anyway(const search_t *self, const char *name, const char *path)
{
    return bsearch(&name, self->inside.at, self->inside.count, sizeof name, text_compare) &&
           software_folder_of(self->software, path);
}

static void library_add(search_t *self, const binary_t *user, char *name)
{
    arena_t *arena = self->software->arena;
    binary_t binary;
    struct stat status;

    if (strchr(name, '/') || was_sought(self, name) || library_named(self, name) ||
        fnmatch(WORKERS_OWN, name, FNM_EXTMATCH) == 0 || software_is_driver(name) ||
        !(binary.path = library_search(self, user, name, &binary.file)) ||
        travels_anyway(self, name, binary.path) || stat(binary.path, &status) != 0)
        return;

    Pb__SharedLibrary *library = WIRE_NEW(arena, shared_library);

    library->name = name;
    library->glibc = elf_file_glibc(&binary.file);
    if (!software_is_systems(binary.path))
        library->file = software_stamp(self->software, binary.path);
    VECTOR_PUSH(self->libraries, library);
    VECTOR_PUSH(self->binaries, binary);
    software_pieces_add_file(self->files, arena_format(arena, "%s/%s", name, name), binary.path,
                             &status);
}

static void version_note(arena_t *arena, Pb__SharedLibrary *library, char *version)
{
    for (size_t i = 0; i < library->n_versions; i++)
        if (strcmp(library->versions[i], version) == 0)
            return;

    char **versions = arena_alloc(arena, (library->n_versions + 1) * sizeof *versions);

    for (size_t i = 0; i < library->n_versions; i++)
        versions[i] = library->versions[i];
    versions[library->n_versions++] = version;
    library->versions = versions;
}

static void needs_follow(search_t *self, binary_t user)
{
    for (const elf_name_t *name = user.file.libraries; name; name = name->next)
        library_add(self, &user, name->text);
    for (const elf_name_t *version = user.file.needed_versions; version; version = version->next) {
        Pb__SharedLibrary *library = library_named(self, version->library);

        if (library)
            version_note(self->software->arena, library, version->text);
    }
}

static bool search_alike(const binary_t *one, const binary_t *other)
{
    size_t folder = (size_t)(basename(one->path) - one->path);

    return folder == (size_t)(basename(other->path) - other->path) &&
           strncmp(one->path, other->path, folder) == 0 &&
           strcmp(one->file.rpath ?: "", other->file.rpath ?: "") == 0 &&
           strcmp(one->file.runpath ?: "", other->file.runpath ?: "") == 0;
}

void libraries_find(const software_t *software, const software_pieces_t *walked,
                    Pb__Software *message, software_pieces_t *files)
{
    search_t self = {software, .files = files};

    if (software->compiled)
        binary_note(&self, software->compiled, message);
    for (size_t i = 0; i < software->folders.count; i++)
        pieces_note(&self, &walked[i], message);
    VECTOR_RESERVE(self.inside, 0);
    VECTOR_RESERVE(self.libraries, 0);
    qsort(self.inside.at, self.inside.count, sizeof *self.inside.at, text_compare);
    for (size_t i = 0; i < self.binaries.count; i++) {
        if (i > 0 && !search_alike(&self.binaries.at[i - 1], &self.binaries.at[i]))
            self.sought.count = 0;
        needs_follow(&self, self.binaries.at[i]);
    }
    message->n_libraries = self.libraries.count;
    message->libraries =
        arena_copy(software->arena, self.libraries.at, self.libraries.count * sizeof(void *));
    free(self.system.cache.at);
    free(self.inside.at);
    free(self.sought.at);
    free(self.binaries.at);
    free(self.libraries.at);
}
