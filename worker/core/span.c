#include "worker/core/span.h"

#include "common/base/limits.h"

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
    if (!from || from->n_sizes == 0)
        return NULL;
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

static void column_release(span_column_t *column)
{
    struct span_items *items = column->all;

    if (items && --items->spans == 0) {
        free(items->sizes);
        free(items->data);
        free(items->in_blob);
        free(items);
    }
}

static void column_advance(span_column_t *column, uint32_t count)
{
    for (uint32_t i = 0; column->all && i < count; i++)
        column->offset += column->all->sizes[column->index++];
}

static const uint32_t *column_sizes(const span_column_t *column)
{
    return column->all ? column->all->sizes + column->index : NULL;
}

static const uint8_t *column_data(const span_column_t *column)
{
    return column->all ? column->all->data + column->offset : NULL;
}

static size_t column_size_at(const span_column_t *column, uint32_t place)
{
    return column->all ? column_sizes(column)[place] : 0;
}

static bool item_is_in_blob(const span_t *span, uint32_t place)
{
    const struct span_items *items = span->items.all;

    return items && items->in_blob && items->in_blob[span->items.index + place];
}

span_t *span_new(held_job_t *job, const Pb__Assign *assign)
{
    uint64_t timeout = assign->timeout ? assign->timeout : job->view.spec->timeout;
    span_t *span = mem_zeroed(sizeof *span);

    span->job = job;
    span->first = assign->tasks->first;
    span->count = assign->tasks->count;
    span->attempt = assign->tasks->attempt;
    span->terms =
        (worker_terms_t){(int64_t)MIN(timeout, DURATION_LIMIT), assign->gpus, assign->together,
                         assign->holdable, save_from_wire(assign->checkpoint)};
    span->extra = assign->extra_slot;
    span->items.all = items_copy(assign->items);
    span->inputs.all = items_copy(assign->inputs);
    job->spans++;
    return span;
}

void span_free(span_t *span)
{
    column_release(&span->items);
    column_release(&span->inputs);
    span->job->spans--;
    free(span);
}

void span_advance(span_t *span, uint32_t count)
{
    column_advance(&span->items, count);
    column_advance(&span->inputs, count);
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
    if (front->items.all)
        front->items.all->spans++;
    if (front->inputs.all)
        front->inputs.all->spans++;
    span_advance(span, count);
    TAILQ_INSERT_BEFORE(span, front, link);
    return front;
}

span_t *span_isolate(span_t *span, const selection_t *selection)
{
    uint32_t first = MAX(span->first, selection->first);
    uint32_t last = MIN(span->first + span->count - 1, selection->last);

    if (first > last || (selection->job && selection->job != span->job->view.id) ||
        (selection->attempt && selection->attempt != span->attempt))
        return NULL;
    if (first > span->first)
        span_split(span, first - span->first);
    return span_split(span, last - first + 1);
}

bool span_is_booked(const span_t *span)
{
    const Pb__Needs *needs = span->job->view.needs;

    return span->terms.gpus || needs->memory || needs->n_resources > 0;
}

bool span_goes_singly(const span_t *span)
{
    return span->extra || span->terms.together || span_is_booked(span) ||
           span->job->view.spec->n_checkpoint > 0;
}

uint32_t span_batch_size(const span_t *span, uint32_t most)
{
    uint32_t count = 0;

    most = MIN(most, span->count);
    for (size_t bytes = 0; count < most && bytes < BATCH_BYTES; count++) {
        if (item_is_in_blob(span, count))
            return MAX(count, 1);
        bytes += column_size_at(&span->items, count) + column_size_at(&span->inputs, count);
    }
    return count;
}

worker_batch_t span_batch(const span_t *span)
{
    return (worker_batch_t){
        .job = &span->job->view,
        .first = span->first,
        .count = span->count,
        .attempt = span->attempt,
        .sizes = column_sizes(&span->items),
        .data = column_data(&span->items),
        .in_blob = item_is_in_blob(span, 0),
        .input_sizes = column_sizes(&span->inputs),
        .inputs = column_data(&span->inputs),
        .terms = span->terms,
    };
}
