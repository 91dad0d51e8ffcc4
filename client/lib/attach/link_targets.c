#include "client/lib/attach/link_targets.h"

#include "common/files/directory_id.h"
#include "common/files/file_path.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

void attached_trees_add(attached_trees_t *self, arena_t *arena, const char *place,
                        const char *source)
{
    char real[PATH_MAX];

    if (realpath(source, real))
        VECTOR_PUSH(*self,
                    (attached_tree_t){arena_string(arena, place), arena_string(arena, real + 1)});
}

static char *place_within(const attached_tree_t *tree, arena_t *arena, const char *path)
{
    const char *rest = file_path_within(tree->real, path + 1);

    return rest ? file_path_resolve(arena, tree->place, rest) : NULL;
}

char *attached_trees_place(const attached_trees_t *self, arena_t *arena, const char *real)
{
    char *place = NULL;

    for (size_t i = 0; !place && i < self->count; i++)
        place = place_within(&self->at[i], arena, real);
    return place;
}

/* NULL unless `path` is in one of the trees. */
static char *target_within(const attached_trees_t *trees, arena_t *arena, const char *place,
                           const char *path)
{
    for (size_t i = 0; i < trees->count; i++) {
        const char *wanted = place_within(&trees->at[i], arena, path);

        if (wanted && strcmp(wanted, place) != 0)
            return file_path_between(arena, file_path_folder(arena, place), wanted);
    }
    return NULL;
}

char *link_target_for_folder(const attached_trees_t *trees, arena_t *arena, const char *place,
                             const char *source)
{
    char real[PATH_MAX];

    if (!realpath(source, real))
        return NULL;
    for (size_t i = 0; i < trees->count; i++)
        if (strcmp(trees->at[i].real, real + 1) == 0)
            return strcmp(trees->at[i].place, place) == 0
                       ? NULL
                       : file_path_between(arena, file_path_folder(arena, place),
                                           trees->at[i].place);
    return NULL;
}

/* After a link, ".." need not lead where the text suggests. */
static bool turns_back(const char *text)
{
    while (strncmp(text, "../", 3) == 0 || strncmp(text, "./", 2) == 0)
        text = strchr(text, '/') + 1;
    return strstr(text, "/../") || strcmp(strrchr(text, '/') ?: "", "/..") == 0;
}

/* Whether on a worker the relative `text` leads into a tree, and there to what `real` is. */
static bool text_holds(const attached_trees_t *trees, arena_t *arena, const char *place,
                       const char *text, const char *real)
{
    const char *wanted = file_path_resolve(arena, file_path_folder(arena, place), text);
    char found[PATH_MAX];

    for (size_t i = 0; wanted && !turns_back(text) && i < trees->count; i++) {
        const char *rest = file_path_within(trees->at[i].place, wanted);

        if (rest && strcmp(trees->at[i].place, place) != 0 &&
            realpath(arena_format(arena, "/%s%s%s", trees->at[i].real, *rest ? "/" : "", rest),
                     found) &&
            strcmp(found, real) == 0)
            return true;
    }
    return false;
}

/* A task may yet make what it names. */
static char *dangling_target(const attached_trees_t *trees, arena_t *arena, const char *place,
                             char *text)
{
    char folder[PATH_MAX];

    if (*text != '/' || !realpath(file_path_folder(arena, text), folder))
        return text;
    return target_within(trees, arena, place, arena_format(arena, "%s/%s", folder, basename(text)))
               ?: text;
}

/* As /dev/stdout, which leads to a file of this very process. */
static bool is_about_process(const char *text)
{
    return file_path_within("/proc", text) || file_path_within("/sys", text) ||
           (file_path_within("/dev", text) && !file_path_within("/dev/shm", text));
}

char *link_target_choose(const attached_trees_t *trees, arena_t *arena, const char *place,
                         const char *source, char *text, bool *networked)
{
    char real[PATH_MAX];
    struct stat status;
    char *target;

    *networked = false;
    if (is_about_process(text))
        return text;
    if (!realpath(source, real) || stat(real, &status) != 0)
        return dangling_target(trees, arena, place, text);
    if (*text != '/' && text_holds(trees, arena, place, text, real))
        return text;
    if (*text == '/' && !turns_back(text) && (target = target_within(trees, arena, place, text)))
        return target;
    if ((target = target_within(trees, arena, place, real)))
        return target;
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        return *text == '/' ? text : arena_string(arena, real);
    *networked = directory_is_networked(real);
    return *networked ? arena_string(arena, real) : NULL;
}
