#include "client/lib/fetch/versions.h"

#include <string.h>

static int name_compare(const result_name_t *one, const result_name_t *other)
{
    return strcmp(one->path, other->path);
}

RB_GENERATE_INTERNAL(result_names, result_name, node, name_compare, __attribute__((unused)) static)

static bool arrivals_agree(const arrival_t *one, const arrival_t *other)
{
    return one->content.kind == other->content.kind &&
           memcmp(&one->content.digest, &other->content.digest, DIGEST_SIZE) == 0;
}

/* Every task starts with the attached files, but only a later one with another's results. */
static bool carries_on_from(const arrival_t *later, const arrival_t *earlier)
{
    return later->was_given && !arrival_is(earlier, PB__FILE_ENTRY__KIND__REMOVED) &&
           memcmp(&later->given, &earlier->content.digest, DIGEST_SIZE) == 0;
}

static void giver_add(version_t *version, arrival_t *arrival)
{
    arrival->version = version;
    arrival->next_giver = version->givers;
    version->givers = arrival;
}

static version_t *version_new(arena_t *arena, result_name_t *name, version_t *before)
{
    return arena_copy(arena, &(version_t){name, .before = before}, sizeof(version_t));
}

version_t *versions_add(result_names_t *self, arena_t *arena, arrival_t *arrival)
{
    result_name_t wanted = {.path = arrival->path};
    result_name_t *name = RB_FIND(result_names, self, &wanted);

    if (!name) {
        name = arena_copy(arena, &wanted, sizeof wanted);
        RB_INSERT(result_names, self, name);
    }

    const arrival_t *latest = name->latest ? name->latest->givers : NULL;

    if (!latest || (!arrivals_agree(arrival, latest) && carries_on_from(arrival, latest))) {
        name->latest = version_new(arena, name, name->latest);
    } else if (!arrivals_agree(arrival, latest)) {
        if (!name->contested && carries_on_from(latest, arrival))
            return NULL;

        bool is_first = !name->contested;

        name->contested = true;
        giver_add(version_new(arena, name, NULL), arrival);
        return is_first ? name->latest : NULL;
    }
    giver_add(name->latest, arrival);
    return NULL;
}
