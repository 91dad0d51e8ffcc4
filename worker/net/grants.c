#include "worker/net/grants.h"

#include <stdlib.h>
#include <string.h>

static int grant_order(const grant_t *one, const grant_t *other)
{
    return memcmp(one, other, offsetof(grant_t, database));
}

RB_GENERATE(grant_tree, grant, node, grant_order)

static grant_t grant_for(const curve_key_t *key, const Pb__FileRef *file)
{
    return (grant_t){*key, cache_entry_for_file(file).digest, .job = file->job};
}

static void grant_remove(grants_t *self, grant_t *grant)
{
    RB_REMOVE(grant_tree, &self->tree, grant);
    TAILQ_REMOVE(&self->by_age, grant, by_age);
    free(grant);
}

void grants_init(grants_t *self)
{
    RB_INIT(&self->tree);
    TAILQ_INIT(&self->by_age);
}

void grants_expire(grants_t *self, int64_t now)
{
    for (grant_t *grant = TAILQ_FIRST(&self->by_age), *next; grant && grant->ends_at <= now;
         grant = next) {
        next = TAILQ_NEXT(grant, by_age);
        grant_remove(self, grant);
    }
}

void grants_add(grants_t *self, uint64_t database, const Pb__Serve *serve, int64_t now)
{
    if (!serve->file || serve->key.len != KEY_SIZE)
        return;

    grant_t fresh = grant_for((const curve_key_t *)serve->key.data, serve->file);
    grant_t *grant = RB_FIND(grant_tree, &self->tree, &fresh);

    if (grant)
        grant_remove(self, grant);
    grants_expire(self, now);
    fresh.database = database;
    fresh.owner = serve->owner;
    fresh.ends_at = now + SERVE_TIME;
    grant = mem_copy(&fresh, sizeof fresh);
    RB_INSERT(grant_tree, &self->tree, grant);
    TAILQ_INSERT_TAIL(&self->by_age, grant, by_age);
}

bool grants_know_key(grants_t *self, const curve_key_t *key, int64_t now)
{
    grants_expire(self, now);

    const grant_t *grant = RB_NFIND(grant_tree, &self->tree, &(grant_t){.key = *key});

    return grant && memcmp(&grant->key, key, sizeof *key) == 0;
}

const grant_t *grants_find(grants_t *self, const curve_key_t *key, const Pb__FileRef *file,
                           int64_t now)
{
    grant_t wanted = grant_for(key, file);

    grants_expire(self, now);
    return RB_FIND(grant_tree, &self->tree, &wanted);
}
