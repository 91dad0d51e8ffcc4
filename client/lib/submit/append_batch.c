#include "client/lib/submit/append_batch.h"

#include "common/base/clock.h"
#include "common/base/limits.h"
#include "common/files/id_hash.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#define TIME_BITS 47 /* years of microseconds */

bool append_batch_full(const append_batch_t *self)
{
    return page_full(&self->page) || self->parents.count >= UPSTREAM_LIMIT;
}

static void override_note(append_batch_t *self, uint32_t task, const Pb__Override *next)
{
    Pb__Override *last =
        self->overrides.count ? &self->overrides.at[self->overrides.count - 1] : NULL;

    if (!last || last->first + last->count != task || last->timeout != next->timeout ||
        last->has_retries != next->has_retries || last->retries != next->retries) {
        VECTOR_PUSH(self->overrides, *next);
        last = &self->overrides.at[self->overrides.count - 1];
        last->first = task;
    }
    last->count++;
}

void append_batch_describe(append_batch_t *self, uint32_t task, const Pb__Override *override,
                           const uint32_t *parents, size_t count)
{
    if (override->timeout || override->has_retries)
        override_note(self, task, override);
    VECTOR_PUSH(self->parent_counts, (uint32_t)count);
    for (size_t i = 0; i < count; i++)
        VECTOR_PUSH(self->parents, parents[i]);
}

#define COPY_OF(arena, vector) arena_copy(arena, (vector).at, (vector).count * sizeof *(vector).at)

Pb__Append *append_batch_pack(append_batch_t *self, call_t *call)
{
    Pb__Append *append = CALL_BEGIN(call, APPEND);
    arena_t *arena = &call->arena;
    Pb__Items items = page_view(&self->page);

    items.sizes = COPY_OF(arena, self->page.sizes);
    items.in_blob = COPY_OF(arena, self->page.in_blob);
    items.data.data = COPY_OF(arena, self->page.data);
    append->items = arena_copy(arena, &items, sizeof items);
    append->n_overrides = self->overrides.count;
    append->overrides = arena_alloc(arena, append->n_overrides * sizeof *append->overrides);
    for (size_t i = 0; i < append->n_overrides; i++)
        append->overrides[i] = arena_copy(arena, &self->overrides.at[i], sizeof(Pb__Override));
    if (self->parents.count) {
        append->parents = WIRE_NEW(arena, parents);
        append->parents->n_counts = self->parent_counts.count;
        append->parents->counts = COPY_OF(arena, self->parent_counts);
        append->parents->n_tasks = self->parents.count;
        append->parents->tasks = COPY_OF(arena, self->parents);
    }
    page_reset(&self->page);
    self->overrides.count = self->parent_counts.count = self->parents.count = 0;
    return append;
}

/* The manager takes only a sender's rising sequences. A task's sender stands for the task and these
 * items, and its sequence rises with time but falls with the attempt: so an attempt can add the
 * same items twice, and a later one cannot add them again. */
void append_batch_sign(Pb__Append *append, const credential_t *task)
{
    const Pb__Items *items = append->items;

    if (!task) {
        randombytes_buf(&append->sender, sizeof append->sender);
        append->sequence = 1;
        return;
    }

    id_hash_t hash = id_hash_begin();

    id_hash_add(&hash, &task->job, sizeof task->job);
    id_hash_add(&hash, &task->task, sizeof task->task);
    if (items->n_sizes)
        id_hash_add(&hash, items->sizes, items->n_sizes * sizeof *items->sizes);
    if (items->data.len)
        id_hash_add(&hash, items->data.data, items->data.len);

    digest_t digest = id_hash_end(&hash);

    memcpy(&append->sender, digest.bytes, sizeof append->sender);
    append->sequence = (uint64_t)(UINT16_MAX - MIN(task->attempt, UINT16_MAX)) << TIME_BITS |
                       (uint64_t)clock_steady() % (1ULL << TIME_BITS);
}

void append_batch_free(append_batch_t *self)
{
    page_free(&self->page);
    free(self->overrides.at);
    free(self->parent_counts.at);
    free(self->parents.at);
}
