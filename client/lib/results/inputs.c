/* A function job's data and items, read back. A large one is a blob, and is fetched. */
#include "client/lib/connection/bulk.h"
#include "client/lib/connection/items.h"

#include <stdlib.h>
#include <string.h>

struct jm_inputs {
    items_t items;
    bytes_t blob;
};

jm_inputs_t *inputs_open(jm_t *jm, jm_job_t job)
{
    jm_inputs_t *inputs = mem_zeroed(sizeof *inputs);

    if (items_open(&inputs->items, jm, job))
        return inputs;
    jm_inputs_close(inputs);
    return NULL;
}

jm_status_t jm_inputs_open(jm_t *jm, jm_job_t job, jm_inputs_t **inputs)
{
    if ((*inputs = inputs_open(jm, job)) &&
        ((*inputs)->items.info->spec->function ||
         error_set(FAULT_INPUT, "job %ju runs commands, not functions", (uintmax_t)job)))
        return JM_OK;
    jm_inputs_close(*inputs);
    *inputs = NULL;
    return error_status(false);
}

void jm_inputs_close(jm_inputs_t *inputs)
{
    if (!inputs)
        return;
    items_close(&inputs->items);
    free(inputs->blob.at);
    free(inputs);
}

static bool blob_fill(void *blob, jm_bytes_t bytes)
{
    bytes_append(blob, bytes.data, bytes.size);
    return true;
}

static bool is_blob(const Pb__Items *page, size_t index)
{
    for (size_t i = 0; i < page->n_in_blob; i++)
        if (page->in_blob[i] == index)
            return true;
    return false;
}

/* Replaces a digest with the bytes that it names. */
static bool blob_fetch(jm_inputs_t *self, jm_bytes_t *bytes)
{
    self->blob.count = 0;
    if (bytes->size != DIGEST_SIZE)
        return error_set(FAULT_MANAGER, "the job's data is malformed");
    if (!bulk_get_blob(self->items.jm, self->items.info->id, bytes->data, blob_fill, &self->blob))
        return false;
    *bytes = (jm_bytes_t){self->blob.at, self->blob.count};
    return true;
}

jm_status_t jm_inputs_job_data(jm_inputs_t *inputs, jm_bytes_t *data)
{
    const Pb__JobSpec *spec = inputs->items.info->spec;
    const Pb__Items *page = spec->job_data;

    *data = page ? (jm_bytes_t){page->data.data, page->data.len} : (jm_bytes_t){0};
    if (page && is_blob(page, 0) && !blob_fetch(inputs, data))
        return error_status(false);
    if (spec->origin && spec->origin->code)
        data->size = MIN(data->size, spec->origin->code->data_size);
    return JM_OK;
}

jm_status_t jm_inputs_item(jm_inputs_t *inputs, uint32_t task, uint32_t last, jm_bytes_t *item)
{
    items_t *items = &inputs->items;

    return error_status(items_get(items, task, last, item) &&
                        (!is_blob(items->page, items->index) || blob_fetch(inputs, item)));
}
