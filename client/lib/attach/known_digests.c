#include "client/lib/attach/known_digests.h"

#include "common/base/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each is one memo, so a small job reads and writes little of what large ones have left. */
#define SHARDS 64
#define SHARD_LIMIT 16384U
#define FORGOTTEN 0

typedef struct {
    digest_key_t key;
    digest_t digest;
    int64_t used; /* to within a day */
} record_t;

typedef VECTOR(record_t) records_t;

typedef struct {
    bool loaded;
    records_t saved; /* in order of key */
    records_t news;
} shard_t;

struct known_digests {
    memos_t *memos;
    int64_t now;
    shard_t shards[SHARDS];
};

digest_key_t digest_key_of(const void *data, size_t size)
{
    digest_t digest = digest_of(data, size);
    digest_key_t key;

    memcpy(&key, &digest, sizeof key);
    return key;
}

known_digests_t *known_digests_open(memos_t *memos)
{
    known_digests_t *self = mem_zeroed(sizeof *self);

    self->memos = memos;
    self->now = clock_wall();
    return self;
}

static int key_order(const void *one, const void *other)
{
    return memcmp(one, other, sizeof(digest_key_t));
}

static int latest_first(const void *one, const void *other)
{
    int64_t a = ((const record_t *)one)->used, b = ((const record_t *)other)->used;

    return (a < b) - (a > b);
}

static int key_then_forgotten(const void *one, const void *other)
{
    return key_order(one, other) ?: latest_first(other, one);
}

static record_t *records_find(const records_t *records, const digest_key_t *key)
{
    return records->count ? bsearch(key, records->at, records->count, sizeof(record_t), key_order)
                          : NULL;
}

typedef struct {
    char text[16];
} shard_name_t;

static shard_name_t shard_name(const known_digests_t *self, const shard_t *shard)
{
    shard_name_t name;

    snprintf(name.text, sizeof name.text, "digests-%02x", (unsigned char)(shard - self->shards));
    return name;
}

static records_t shard_read(const known_digests_t *self, const shard_t *shard)
{
    bytes_t bytes = memo_read(self->memos, shard_name(self, shard).text);
    size_t count = bytes.count / sizeof(record_t);

    return (records_t){(record_t *)bytes.at, count, count};
}

static shard_t *shard_of(known_digests_t *self, digest_key_t key)
{
    return &self->shards[key.bytes[0] % SHARDS];
}

bool known_digests_find(known_digests_t *self, digest_key_t key, digest_t *digest)
{
    shard_t *shard = shard_of(self, key);

    if (!shard->loaded)
        shard->saved = shard_read(self, shard);
    shard->loaded = true;

    const record_t *found = records_find(&shard->saved, &key);

    if (!found)
        return false;
    *digest = found->digest;
    if (llabs(self->now - found->used) > DAY)
        known_digests_add(self, key, digest);
    return true;
}

void known_digests_add(known_digests_t *self, digest_key_t key, const digest_t *digest)
{
    shard_t *shard = shard_of(self, key);

    VECTOR_PUSH(shard->news, (record_t){key, *digest, self->now});
}

void known_digests_forget(known_digests_t *self, digest_key_t key)
{
    shard_t *shard = shard_of(self, key);

    VECTOR_PUSH(shard->news, (record_t){.key = key, .used = FORGOTTEN});
}

static records_t records_merge(records_t *news, const records_t *saved)
{
    records_t merged = {0};

    qsort(news->at, news->count, sizeof(record_t), key_then_forgotten);
    VECTOR_RESERVE(merged, news->count + saved->count);
    for (size_t i = 0; i < news->count; i++)
        if (news->at[i].used != FORGOTTEN && (!i || key_order(&news->at[i - 1], &news->at[i])))
            merged.at[merged.count++] = news->at[i];
    for (size_t i = 0; i < saved->count; i++)
        if (!records_find(news, &saved->at[i].key))
            merged.at[merged.count++] = saved->at[i];
    if (merged.count > SHARD_LIMIT) {
        qsort(merged.at, merged.count, sizeof(record_t), latest_first);
        merged.count = SHARD_LIMIT;
    }
    qsort(merged.at, merged.count, sizeof(record_t), key_order);
    return merged;
}

static void shard_save(known_digests_t *self, shard_t *shard)
{
    records_t saved = shard_read(self, shard), merged = records_merge(&shard->news, &saved);

    memo_write(self->memos, shard_name(self, shard).text, merged.at,
               merged.count * sizeof(record_t));
    free(merged.at);
    free(saved.at);
}

void known_digests_close(known_digests_t **self)
{
    for (shard_t *shard = (*self)->shards; shard < (*self)->shards + SHARDS; shard++) {
        if (shard->news.count)
            shard_save(*self, shard);
        free(shard->saved.at);
        free(shard->news.at);
    }
    free(*self);
    *self = NULL;
}
