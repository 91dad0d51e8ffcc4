#include "client/lib/fetch/versions.h"

#include <string.h>

static int name_compare(const result_name_t *one, const result_name_t *other)
{
    return strcmp(one->path, other->path);
}

RB_GENERATE_INTERNAL(result_names, result_name, node, name_compare, __attribute__((unused)) static)

static bool result_files_agree(const result_file_t *one, const result_file_t *other)
{
    return one->content.kind == other->content.kind &&
           memcmp(&one->content.digest, &other->content.digest, DIGEST_SIZE) == 0;
}

/* Every task starts with the attached files, but only a later one with another's results. */
static bool carries_on_from(const result_file_t *later, const result_file_t *earlier)
{
    return later->was_given && !result_file_is(earlier, PB__FILE_ENTRY__KIND__REMOVED) &&
           memcmp(&later->given, &earlier->content.digest, DIGEST_SIZE) == 0;
}

static void giver_add(version_t *version, result_file_t *file)
{
    file->version = version;
    file->next_giver = version->givers;
    version->givers = file;
}

static version_t *version_new(arena_t *arena, result_name_t *name, version_t *before)
{
    return arena_copy(arena, &(version_t){name, .before = before}, sizeof(version_t));
}

version_t *versions_add(result_names_t *self, arena_t *arena, result_file_t *file)
{
    result_name_t wanted = {.path = file->path};
    result_name_t *name = RB_FIND(result_names, self, &wanted);

    if (!name) {
        name = arena_copy(arena, &wanted, sizeof wanted);
        RB_INSERT(result_names, self, name);
    }

    const result_file_t *latest = name->latest ? name->latest->givers : NULL;

    if (!latest || (!result_files_agree(file, latest) && carries_on_from(file, latest))) {
        name->latest = version_new(arena, name, name->latest);
    } else if (!result_files_agree(file, latest)) {
        if (!name->contested && carries_on_from(latest, file))
            return NULL;

        bool is_first = !name->contested;

        name->contested = true;
        giver_add(version_new(arena, name, NULL), file);
        return is_first ? name->latest : NULL;
    }
    giver_add(name->latest, file);
    return NULL;
}
