#include "worker/core/span.h"

#include "common/limits.h"

#include <stdlib.h>

#define BATCH_BYTES (128 * KIB)

struct span_items {
    size_t spans;
    uint32_t *sizes;
    uint8_t *data;
    bool *in_blob; /* NULL if none is */
};

static struct span_items *items_copy(const Pb__Items *from)
{
    struct span_items *items = mem_zeroed(sizeof *items);

    items->spans = 1;
    items->sizes = mem_copy(from->sizes, from->n_sizes * sizeof *from->sizes);
    items->data = mem_copy(from->data.data, from->data.len);
    if (from->n_in_blob > 0) {
        items->in_blob = mem_zeroed(from->n_sizes);
        for (size_t i = 0; i < from->n_in_blob; i++)
            items->in_blob[from->in_blob[i]] = true;
    }
    return items;
}

span_t *span_new(held_job_t *job, const Pb__Holding *tasks, const Pb__Items *items)
{
    span_t *span = mem_zeroed(sizeof *span);

    span->job = job;
    span->first = tasks->first;
    span->count = tasks->count;
    span->attempt = tasks->attempt;
    span->items = items && items->n_sizes > 0 ? items_copy(items) : NULL;
    job->spans++;
    return span;
}

void span_free(span_t *span)
{
    struct span_items *items = span->items;

    if (items && --items->spans == 0) {
        free(items->sizes);
        free(items->data);
        free(items->in_blob);
        free(items);
    }
    span->job->spans--;
    free(span);
}

void span_advance(span_t *span, uint32_t count)
{
    for (uint32_t i = 0; span->items && i < count; i++)
        span->offset += span->items->sizes[span->index++];
    span->first += count;
    span->count -= count;
}

span_t *span_split(span_t *span, uint32_t count)
{
    if (count >= span->count)
        return span;
    span_t *front = mem_copy(span, sizeof *span);

    front->count = count;
    front->job->spans++;
    if (front->items)
        front->items->spans++;
    span_advance(span, count);
    TAILQ_INSERT_BEFORE(span, front, link);
    return front;
}

span_t *span_isolate(span_t *span, const selection_t *selection)
{
    uint32_t first = MAX(span->first, selection->first);
    uint32_t last = MIN(span->first + span->count - 1, selection->last);

    if (first > last || (selection->job && selection->job != span->job) ||
        (selection->attempt && selection->attempt != span->attempt))
        return NULL;
    if (first > span->first)
        span_split(span, first - span->first);
    return span_split(span, last - first + 1);
}

uint32_t span_batch_size(const span_t *span, uint32_t most)
{
    const struct span_items *items = span->items;
    uint32_t count = 0;

    most = MIN(most, span->count);
    if (!items)
        return most;
    for (size_t bytes = 0; count < most && bytes < BATCH_BYTES; count++) {
        if (items->in_blob && items->in_blob[span->index + count])
            return MAX(count, 1);
        bytes += items->sizes[span->index + count];
    }
    return count;
}

worker_batch_t span_batch(const span_t *span)
{
    const struct span_items *items = span->items;

    return (worker_batch_t){
        .job = &span->job->view,
        .first = span->first,
        .count = span->count,
        .attempt = span->attempt,
        .sizes = items ? items->sizes + span->index : NULL,
        .data = items ? items->data + span->offset : NULL,
        .in_blob = items && items->in_blob && items->in_blob[span->index],
    };
}
