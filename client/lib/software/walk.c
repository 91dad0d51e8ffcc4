#include "client/lib/software/walk.h"

#include "client/lib/attach/file_version.h"
#include "client/lib/connection/error.h"
#include "common/base/fs.h"
#include "common/base/text.h"
#include "common/files/file_path.h"
#include "common/task/manifest.h"
#include "common/task/software_pack.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LINKS_FOLLOWED_LIMIT 4 /* to folders, one inside another */
#define NAMESPACE_DEPTH_LIMIT 3

typedef struct {
    const software_t *software;
    const software_folder_t *folder;
    software_pieces_t *pieces;
} walk_t;

typedef struct {
    char *path;       /* from the top */
    const char *real; /* where it is */
    unsigned depth, links_followed;
    bool in_package;
} place_t;

static bool matches(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

bool software_is_driver(const char *name)
{
    return strncmp(name, "lib", 3) == 0 &&
           matches("lib@(cuda|cudadebugger|nvcuvid|nvoptix|nvidia-*|*_nvidia).so.*", name);
}

/* Outside packages, only modules and what may be a namespace package. */
static bool is_source(const place_t *parent, const char *name, bool is_folder)
{
    if (*name == '.')
        return false;
    if (parent->in_package)
        return true;
    if (!is_folder)
        return matches("*.@(py|pyi|pyc|so|so.*)", name);
    return matches("*.@(egg|dist)-info", name) ||
           (parent->depth < NAMESPACE_DEPTH_LIMIT && !strpbrk(name, ".- "));
}

static bool travels(const walk_t *self, const place_t *parent, const char *name, bool is_folder)
{
    bool is_top = parent->depth == 0;

    if (software_is_driver(name))
        return false;
    switch (self->folder->kind) {
    case SOFTWARE_VENV: /* which may have been made in a project's own folder */
        return !is_top || matches("@(bin|etc|include|lib|lib64|libexec|share|pyvenv.cfg)", name);
    case SOFTWARE_PREFIX:
        return !is_top || !matches("@(pkgs|envs|conda-bld|.*)", name);
    case SOFTWARE_STANDARD_LIBRARY:
        return !is_top || !matches("@(test|config-*|site-packages|dist-packages)", name);
    case SOFTWARE_SOURCES:
        return is_source(parent, name, is_folder);
    case SOFTWARE_SCRIPT:
        return strcmp(name, basename(self->software->program)) == 0;
    default:
        return true;
    }
}

void software_pieces_add_name(software_pieces_t *pieces, char *path, const char *target)
{
    software_piece_t piece = {.entry = PB__FILE_ENTRY__INIT};

    piece.entry.path = path;
    piece.entry.kind = target ? PB__FILE_ENTRY__KIND__LINK : PB__FILE_ENTRY__KIND__FOLDER;
    piece.entry.target = (char *)(target ?: "");
    VECTOR_PUSH(*pieces, piece);
}

void software_pieces_add_file(software_pieces_t *pieces, char *path, const char *source,
                              const struct stat *status)
{
    software_piece_t piece = {PB__FILE_ENTRY__INIT, source, file_version_key(status)};
    Pb__FileEntry *entry = &piece.entry;
    uint64_t size = (uint64_t)status->st_size;

    entry->path = path;
    entry->mode = status->st_mode & ACCESSPERMS;
    entry->modified = fs_nanoseconds(status->st_mtim);
    do {
        entry->size = MIN(size - entry->offset, SOFTWARE_PIECE_LIMIT);
        VECTOR_PUSH(*pieces, piece);
    } while ((entry->offset += entry->size) < size);
}

/* What the link is on a worker, or NULL if what it leads to travels under its name: `place` and
 * `status` are then of that. */
static const char *link_target(const walk_t *self, const place_t *parent, place_t *place,
                               struct stat *status)
{
    const software_t *software = self->software;
    char text[PATH_MAX] = "";

    if (readlink(place->real, text, sizeof text - 1) > 0 && *text != '/' &&
        !parent->links_followed && file_path_resolve(software->arena, parent->path, text))
        return arena_string(software->arena, text);

    const char *real = software_real(software, place->real);

    if (!real || stat(real, status) != 0 || file_path_within("/proc", real) ||
        file_path_within("/sys", real) || !(S_ISREG(status->st_mode) || S_ISDIR(status->st_mode)))
        return arena_string(software->arena, text);

    const software_folder_t *holder = software_folder_of(software, real);

    if (holder && holder->kind != SOFTWARE_SOURCES && holder->kind != SOFTWARE_STANDARD_LIBRARY)
        return real;
    if (S_ISDIR(status->st_mode) &&
        (software_is_systems(real) || file_path_within(real, parent->real) ||
         ++place->links_followed > LINKS_FOLLOWED_LIMIT))
        return real;
    place->real = real;
    return NULL;
}

/* What has gone, or is not the user's to read, is left out. After any other error, tasks would
 * lack files that the user has. */
static bool may_leave_out(const place_t *place)
{
    return errno == ENOENT || errno == EACCES ||
           error_set(FAULT_FAILED, "cannot list the software in '%s': %m", place->real);
}

static bool folder_walk(const walk_t *self, place_t *place);

/* NOLINTNEXTLINE(misc-no-recursion): as deep as PATH_MAX allows */
static bool entry_walk(const walk_t *self, const place_t *parent, int folder, const char *name)
{
    arena_t *arena = self->software->arena;
    place_t place = {arena_format(arena, "%s%s%s", parent->path, parent->depth ? "/" : "", name),
                     arena_format(arena, "%s/%s", parent->real, name), parent->depth + 1,
                     parent->links_followed, parent->in_package};
    struct stat status;

    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return may_leave_out(&place);

    const char *target =
        S_ISLNK(status.st_mode) ? link_target(self, parent, &place, &status) : NULL;

    if (!travels(self, parent, name, !S_ISREG(status.st_mode)))
        return true;
    if (target)
        software_pieces_add_name(self->pieces, place.path, target);
    else if (S_ISDIR(status.st_mode))
        return folder_walk(self, &place);
    else if (S_ISREG(status.st_mode) &&
             ((status.st_mode & S_IROTH) || access(place.real, R_OK) == 0))
        software_pieces_add_file(self->pieces, place.path, place.real, &status);
    return true;
}

static int name_compare(const struct dirent **one, const struct dirent **other)
{
    return strcmp((*one)->d_name, (*other)->d_name);
}

static bool is_entered(const walk_t *self, place_t *place)
{
    const software_t *software = self->software;
    const software_folder_t *holder = software_folder_of(software, place->real);

    if (holder && holder != self->folder && !place->links_followed)
        return false;
    if (self->folder->kind != SOFTWARE_SOURCES)
        return true;
    place->in_package = place->in_package || software_has(software, place->real, "__init__.py") ||
                        matches("*-info", place->real);
    return place->depth == 0 || !(software_has(software, place->real, "pyvenv.cfg") ||
                                  software_has(software, place->real, "conda-meta"));
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool folder_walk(const walk_t *self, place_t *place)
{
    if (!is_entered(self, place))
        return true;

    int fd = open(place->real, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct dirent **entries = NULL;
    int count = fd < 0 ? -1 : scandirat(fd, ".", &entries, NULL, name_compare);
    bool going = (count >= 0 || may_leave_out(place)) &&
                 (self->pieces->count <= ATTACHED_FILES_LIMIT ||
                  error_set(FAULT_INPUT,
                            "the software in '%s' has over %u files, which is too many to send: "
                            "use a smaller environment, or --environment none",
                            self->folder->path, ATTACHED_FILES_LIMIT));

    if (place->depth > 0 && (self->folder->kind != SOFTWARE_SOURCES || place->in_package))
        software_pieces_add_name(self->pieces, place->path, NULL);
    for (int i = 0; i < count; free(entries[i++]))
        if (going && !text_is_among(entries[i]->d_name, WORDS(".", "..")))
            going = entry_walk(self, place, fd, entries[i]->d_name);
    free(entries);
    fs_close_quietly(fd);
    return going;
}

bool software_walk(const software_t *software, const software_folder_t *folder,
                   software_pieces_t *pieces)
{
    walk_t self = {software, folder, pieces};

    /* Those inside it travel by themselves, and need only a place to appear at. */
    for (size_t i = 0; i < software->folders.count; i++) {
        const char *inside = file_path_within(folder->real, software->folders.at[i].real);

        if (inside && *inside)
            software_pieces_add_name(pieces, (char *)inside, NULL);
    }
    return folder_walk(&self, &(place_t){"", .real = folder->real});
}
