#include "client/lib/attach/blob_send.h"

#include "common/files/patch_plan.h"

#include <stdlib.h>
#include <string.h>

#define PATCHED_LEAST (64 * KIB)

/* The memo of a series is the chunks of its latest version, and then this. */
typedef struct {
    digest_t digest;
    uint64_t bits;
} version_t;

typedef struct {
    const blob_sender_t *sender;
    outgoing_t blob;
    Pb__FileRef file;
    arena_t arena;
    version_t earlier;
    chunks_t earlier_chunks;
    unsigned bits;
    chunker_t *chunker; /* until it has seen all */
    chunks_t chunks;
} sending_t;

/* Each cluster has its own latest version. */
static char *series_memo_name(sending_t *self)
{
    const profile_t *profile = &self->sender->jm->profile;
    char *text =
        arena_format(&self->arena, "%s/%s/%s", profile->manager, profile->user, self->blob.series);

    return arena_format(&self->arena, "chunks-%s",
                        digest_name(digest_of(text, strlen(text)).bytes).text);
}

static char *patch_memo_name(sending_t *self)
{
    return arena_format(&self->arena, "patch-%s", digest_name(self->blob.digest.bytes).text);
}

static bool earlier_recall(sending_t *self)
{
    bytes_t memo = memo_read(self->sender->memos, series_memo_name(self));
    size_t count = memo.count / sizeof(chunk_t);

    self->earlier_chunks = (chunks_t){.at = (chunk_t *)memo.at};
    if (count < 2 || (memo.count - sizeof self->earlier) % sizeof(chunk_t) != 0)
        return false;
    memcpy(&self->earlier, memo.at + memo.count - sizeof self->earlier, sizeof self->earlier);
    self->earlier_chunks.count = (memo.count - sizeof self->earlier) / sizeof(chunk_t);
    return true;
}

static void version_remember(sending_t *self)
{
    version_t version = {self->blob.digest, self->bits};
    bytes_t memo = {0};

    bytes_append(&memo, self->chunks.at, self->chunks.count * sizeof(chunk_t));
    bytes_append(&memo, &version, sizeof version);
    memo_write(self->sender->memos, series_memo_name(self), memo.at, memo.count);
    free(memo.at);
}

/* Chunks are cut on the way, so that a first sending needs no pass of its own for them. */
static bool blob_read(void *context, uint64_t offset, void *buffer, size_t size)
{
    sending_t *self = context;

    if (!self->blob.source(self->blob.context, offset, buffer, size))
        return false;
    if (self->chunker && chunker_size(self->chunker) == offset)
        chunker_add(self->chunker, buffer, size);
    return true;
}

static bool chunks_complete(sending_t *self)
{
    if (!self->chunker)
        return true;

    void *buffer = arena_alloc(&self->arena, BULK_CHUNK);

    for (uint64_t at; (at = chunker_size(self->chunker)) < self->blob.size;) {
        meter_show(self->sender->meter, "comparing", self->blob.shown, at);
        if (!blob_read(self, at, buffer, MIN(BULK_CHUNK, self->blob.size - at)) ||
            !cluster_go_on(self->sender->jm))
            return false;
    }
    self->chunks = chunker_finish(&self->chunker);
    return true;
}

static bool plan_hash(sending_t *self, patch_plan_t *plan, digest_t *digest)
{
    digester_t *digester = digester_new();
    void *buffer = arena_alloc(&self->arena, BULK_CHUNK);
    bool going = true;

    for (uint64_t at = 0; going && at < plan->size; at += BULK_CHUNK) {
        size_t size = MIN(BULK_CHUNK, plan->size - at);

        going = patch_plan_read(plan, at, buffer, size) && cluster_go_on(self->sender->jm);
        if (going)
            digester_add(digester, buffer, size);
    }
    *digest = digester_finish(&digester);
    return going;
}

static bool plan_send(sending_t *self, patch_plan_t *plan, sent_patch_t *patch)
{
    const blob_sender_t *sender = self->sender;
    Pb__FileRef file = bulk_blob_ref(sender->job_key, &patch->digest);

    *patch = (sent_patch_t){self->earlier.digest, .size = plan->size};
    if (!plan_hash(self, plan, &patch->digest))
        return false;

    /* What need not be sent counts as done. */
    uint64_t spared = self->blob.size - plan->size;

    sender->meter->before += spared;

    bool sent = bulk_put(sender->jm, &file, plan->size, patch_plan_read, plan,
                         (bulk_shown_t){sender->meter, self->blob.shown});

    sender->meter->before -= spared;
    return sent;
}

/* The manager makes a stretch for each request. It disowns the original if that goes wrong. */
static bool patch_have_applied(sending_t *self, const sent_patch_t *patch, Pb__Stored *stored)
{
    do {
        if (!bulk_ask(self->sender->jm, &self->file, self->blob.size, &patch->original,
                      &patch->digest, stored))
            return false;
        meter_show(self->sender->meter, "the manager is patching", self->blob.shown, stored->size);
    } while (!stored->complete && stored->has_original);
    return true;
}

/* False only for an error: `stored` says whether it came to anything. */
static bool patch_try(sending_t *self, sent_patch_t *patch, Pb__Stored *stored)
{
    if (!chunks_complete(self))
        return false;

    const outgoing_t *blob = &self->blob;
    patch_plan_t plan =
        patch_plan_make(&self->earlier_chunks, &self->chunks, blob->source, blob->context);
    bool pays = plan.size <= (blob->size - MIN(stored->size, blob->size)) / 4 * 3;
    bool going =
        !pays || (plan_send(self, &plan, patch) && patch_have_applied(self, patch, stored));

    if (going && stored->complete)
        memo_write(self->sender->memos, patch_memo_name(self), patch, sizeof *patch);
    else
        patch->size = 0;
    free(plan.steps.at);
    return going;
}

/* Some workers may not have run the job that brought this version. */
static bool patch_recall(sending_t *self, sent_patch_t *patch)
{
    bytes_t memo = memo_read(self->sender->memos, patch_memo_name(self));
    Pb__FileRef file = bulk_blob_ref(self->sender->job_key, &patch->digest);
    Pb__Stored stored = PB__STORED__INIT;

    if (memo.count == sizeof *patch)
        memcpy(patch, memo.at, sizeof *patch);
    free(memo.at);

    bool going =
        !patch->size || bulk_ask(self->sender->jm, &file, patch->size, NULL, NULL, &stored);

    if (!stored.complete)
        patch->size = 0;
    return going;
}

/* What has just been read may be new to this series, as after a change of name. */
static bool version_is_new(const sending_t *self)
{
    return self->chunks.count || (self->chunker && chunker_size(self->chunker)) ||
           (self->chunker && !self->blob.unread &&
            memcmp(&self->earlier.digest, &self->blob.digest, DIGEST_SIZE) != 0);
}

static bool sending_end(void *context, bool stored)
{
    sending_t *self = context;
    bool is_new = stored && version_is_new(self), going = !is_new || chunks_complete(self);

    if (is_new && going)
        version_remember(self);
    self->sender->meter->before += self->blob.size;
    self->blob.on_end(self->blob.context, stored);
    if (self->chunker)
        self->chunks = chunker_finish(&self->chunker);
    free(self->chunks.at);
    free(self->earlier_chunks.at);
    arena_clear(&self->arena);
    free(self);
    return going;
}

/* False only for an error: `stored` says whether the manager has it now. */
static bool patch_seek(sending_t *self, sent_patch_t *patch, Pb__Stored *stored)
{
    bool follows = earlier_recall(self);

    self->bits = chunk_bits_choose(self->blob.size, (unsigned)self->earlier.bits);
    self->chunker = chunker_new(self->bits);
    if (follows && self->bits == self->earlier.bits &&
        memcmp(&self->earlier.digest, &self->blob.digest, DIGEST_SIZE) != 0 &&
        !bulk_ask(self->sender->jm, &self->file, self->blob.size, &self->earlier.digest, NULL,
                  stored))
        return false;
    return stored->has_original ? patch_try(self, patch, stored) : patch_recall(self, patch);
}

bool blob_send(const blob_sender_t *sender, const outgoing_t *blob, sent_patch_t *patch)
{
    sending_t *self = mem_copy(&(sending_t){sender, .blob = *blob}, sizeof *self);
    Pb__Stored stored = PB__STORED__INIT;

    self->file = bulk_blob_ref(sender->job_key, &self->blob.digest);
    self->file.spare = sender->spare && blob->size >= PATCHED_LEAST;
    *patch = (sent_patch_t){0};

    bool going = blob->size < PATCHED_LEAST || patch_seek(self, patch, &stored);

    if (!going || stored.complete)
        return sending_end(self, going) && going;
    return uploads_add(sender->uploads,
                       &(upload_t){self->file, blob->size, blob->shown, blob->in_memory,
                                   blob->unread, blob_read, sending_end, self});
}
