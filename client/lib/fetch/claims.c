#include "client/lib/fetch/claims.h"

#include <string.h>

static int claim_compare(const claim_t *one, const claim_t *other)
{
    return strcmp(one->path, other->path);
}

RB_GENERATE_INTERNAL(claims, claim, node, claim_compare, __attribute__((unused)) static)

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

static version_t *version_new(arena_t *arena, claim_t *claim, version_t *before)
{
    return arena_copy(arena, &(version_t){claim, .before = before}, sizeof(version_t));
}

version_t *claims_add(claims_t *self, arena_t *arena, arrival_t *arrival)
{
    claim_t wanted = {.path = arrival->path};
    claim_t *claim = RB_FIND(claims, self, &wanted);

    if (!claim) {
        claim = arena_copy(arena, &wanted, sizeof wanted);
        RB_INSERT(claims, self, claim);
    }

    const arrival_t *latest = claim->latest ? claim->latest->givers : NULL;

    if (!latest || (!arrivals_agree(arrival, latest) && carries_on_from(arrival, latest))) {
        claim->latest = version_new(arena, claim, claim->latest);
    } else if (!arrivals_agree(arrival, latest)) {
        if (!claim->contested && carries_on_from(latest, arrival))
            return NULL;

        bool is_first = !claim->contested;

        claim->contested = true;
        giver_add(version_new(arena, claim, NULL), arrival);
        return is_first ? claim->latest : NULL;
    }
    giver_add(claim->latest, arrival);
    return NULL;
}
