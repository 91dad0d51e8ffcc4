#include "jobmanager/files/unfinished.h"

#include "common/base/clock.h"

#include <glob.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

/* How long a sender whose connection has ended may take to come back. */
#define PART_KEPT MINUTE
#define FOLDER_KEPT HOUR /* without it the submit fails, while a part is only sent again */
#define KEPT_WITHOUT_ROOM (2 * SECOND)

#define CONNECTED_PART_KEPT HOUR
#define DROPPED_REMEMBERED DAY

typedef struct claim {
    char *path; /* first, for the tree */
    LIST_ENTRY(claim) link;
    stored_name_t name;
    peer_t peer;
    int64_t used_at;
    bool is_folder, refused, dropped;
} claim_t;

static int claim_order(const void *one, const void *other)
{
    return strcmp(*(char *const *)one, *(char *const *)other);
}

static claim_t *claim_find(const unfinished_t *self, const char *path)
{
    claim_t **found = tfind(&path, &self->by_path, claim_order);

    return found ? *found : NULL;
}

static claim_t *claim_ensure(unfinished_t *self, const stored_name_t *name, bool is_folder)
{
    arena_t arena = {0};
    char *path =
        is_folder ? file_store_folder_path(&arena, &name->folder) : stored_part_path(&arena, name);
    claim_t *claim = claim_find(self, path);

    if (!claim) {
        claim = mem_zeroed(sizeof *claim);
        *claim = (claim_t){mem_string(path), .name = *name, .used_at = clock_steady(),
                           .is_folder = is_folder};
        tsearch(claim, &self->by_path, claim_order);
        LIST_INSERT_HEAD(&self->claims, claim, link);
    }
    arena_clear(&arena);
    return claim;
}

static void claim_remove(unfinished_t *self, claim_t *claim)
{
    tdelete(claim, &self->by_path, claim_order);
    LIST_REMOVE(claim, link);
    free(claim->path);
    free(claim);
}

void unfinished_free(unfinished_t *self)
{
    claim_t *claim, *next;

    LIST_FOREACH_SAFE (claim, &self->claims, link, next)
        claim_remove(self, claim);
}

void unfinished_adopt_parts(unfinished_t *self)
{
    stored_name_t name;
    glob_t found = {0};

    glob(PARTS_FOLDER "/*", GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (stored_path_parse(found.gl_pathv[i], &name))
            claim_ensure(self, &name, false);
    globfree(&found);
}

void unfinished_adopt_folder(unfinished_t *self, const job_folder_t *folder)
{
    claim_ensure(self, &(stored_name_t){.folder = *folder}, true);
}

static bool claim_renew(claim_t *claim, peer_t peer)
{
    claim->peer = peer;
    claim->used_at = clock_steady();
    return !claim->dropped;
}

bool unfinished_on_put(unfinished_t *self, const stored_name_t *name, bool by_key, peer_t peer)
{
    return (!by_key || claim_renew(claim_ensure(self, name, true), peer)) &&
           claim_renew(claim_ensure(self, name, false), peer);
}

void unfinished_on_complete(unfinished_t *self, const stored_name_t *name)
{
    claim_remove(self, claim_ensure(self, name, false));
}

void unfinished_on_refused(unfinished_t *self, const job_folder_t *folder)
{
    claim_ensure(self, &(stored_name_t){.folder = *folder}, true)->refused = true;
}

bool unfinished_has_folder(const unfinished_t *self, const job_folder_t *folder)
{
    arena_t arena = {0};
    const claim_t *claim = claim_find(self, file_store_folder_path(&arena, folder));

    arena_clear(&arena);
    return claim && !claim->dropped;
}

typedef struct {
    core_t *core;
    listener_t *listener;
    int64_t now;
    bool room_needed;
} review_t;

static bool claim_is_abandoned(const claim_t *claim, const review_t *review)
{
    const stored_name_t *name = &claim->name;
    int64_t idle = review->now - claim->used_at;

    if (!claim->is_folder && name->task)
        return !core_attempt_is_held(review->core, &name->folder, name->task, name->attempt);
    if (claim->refused)
        return true;
    if (listener_has_peer(review->listener, claim->peer))
        return idle > (claim->is_folder ? DAY : CONNECTED_PART_KEPT);
    if (review->room_needed)
        return idle > KEPT_WITHOUT_ROOM;
    return idle > (claim->is_folder ? FOLDER_KEPT : PART_KEPT);
}

static bool is_lost_output(const stored_name_t *name, core_t *core)
{
    return name->task && name->stream <= PB__STREAM__STDERR &&
           core_attempt_was_lost(core, &name->folder, name->task, name->attempt);
}

/* Returns whether the claim is still needed. */
static bool claim_review(claim_t *claim, const review_t *review, abandoned_t *abandoned)
{
    if (claim->is_folder && core_owns_folder(review->core, &claim->name.folder))
        return false;
    if (claim->dropped)
        return review->now - claim->used_at < DROPPED_REMEMBERED;
    if (!claim_is_abandoned(claim, review))
        return true;
    if (claim->is_folder)
        VECTOR_PUSH(abandoned->folders, claim->name.folder);
    else if (!review->room_needed && is_lost_output(&claim->name, review->core))
        VECTOR_PUSH(abandoned->salvaged, claim->name);
    else
        VECTOR_PUSH(abandoned->parts, claim->name);
    claim->used_at = review->now;
    claim->dropped = true;
    return claim->is_folder;
}

void unfinished_extend(unfinished_t *self, int64_t by)
{
    claim_t *claim;

    LIST_FOREACH (claim, &self->claims, link)
        claim->used_at += by;
}

abandoned_t unfinished_review(unfinished_t *self, core_t *core, listener_t *listener,
                              bool room_needed)
{
    review_t review = {core, listener, clock_steady(), room_needed};
    abandoned_t abandoned = {0};
    claim_t *claim, *next;

    LIST_FOREACH_SAFE (claim, &self->claims, link, next)
        if (!claim_review(claim, &review, &abandoned))
            claim_remove(self, claim);
    return abandoned;
}

void abandoned_free(abandoned_t *self)
{
    free(self->parts.at);
    free(self->salvaged.at);
    free(self->folders.at);
}
