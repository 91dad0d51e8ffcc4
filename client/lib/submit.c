#include "client/lib/submit.h"

#include "client/lib/bulk.h"
#include "client/lib/ship.h"

#include <stdlib.h>
#include <string.h>

bool submit_place_item(jm_t *jm, jm_job_t job, const uint8_t *key, page_t *page,
                       const jm_bytes_t *parts, size_t count)
{
    size_t size = 0;
    digest_t digest;

    for (size_t i = 0; i < count; i++)
        size += parts[i].size;
    if (size <= ITEM_LIMIT) {
        page_add(page, parts, count);
        return true;
    }
    if (!bulk_put_blob(jm, job, key, parts, count, &digest))
        return false;
    VECTOR_PUSH(page->in_blob, (uint32_t)page->sizes.count);
    page_add(page, &(jm_bytes_t){digest.bytes, DIGEST_SIZE}, 1);
    return true;
}

static bool job_data_place(jm_t *jm, const jm_spec_t *spec, draft_t *draft)
{
    page_t page = {0};
    bool placed = submit_place_item(jm, 0, draft->key, &page,
                                    &(jm_bytes_t){spec->job_data.at, spec->job_data.count}, 1);
    Pb__Items items = page_view(&page);

    draft->spec.job_data = wire_copy(&draft->arena, &items);
    page_free(&page);
    return placed;
}

static int job_compare(const void *one, const void *other)
{
    jm_job_t first = *(const jm_job_t *)one, second = *(const jm_job_t *)other;

    return (first > second) - (first < second);
}

/* Gives each job once. */
static bool jobs_find(jm_t *jm, arena_t *arena, const texts_t *names, uint64_t **jobs,
                      size_t *count)
{
    uint64_t *ids = *jobs = arena_alloc(arena, names->count * sizeof *ids);

    for (size_t i = 0; i < names->count; i++)
        if (jm_find(jm, names->at[i], &ids[i]) != JM_OK)
            return false;
    qsort(ids, names->count, sizeof *ids, job_compare);
    for (size_t i = 0; i < names->count; i++)
        if (i == 0 || ids[i] != ids[*count - 1])
            ids[(*count)++] = ids[i];
    return true;
}

static bool upstream_find(jm_t *jm, draft_t *draft)
{
    Pb__JobOptions *options = &draft->options;
    arena_t *arena = &draft->arena;

    return jobs_find(jm, arena, &draft->after, &options->after, &options->n_after) &&
           jobs_find(jm, arena, &draft->after_each, &options->after_each, &options->n_after_each) &&
           jobs_find(jm, arena, &draft->after_end, &options->after_end, &options->n_after_end);
}

static bool draft_prepare(jm_t *jm, const jm_spec_t *spec, draft_t *draft)
{
    if (jm->task)
        return error_set(FAULT_INPUT, "a task's own credential cannot submit jobs: name a profile, "
                                      "or 'local' for a personal cluster on this worker");
    if (!spec_draft(spec, jm, draft) || !upstream_find(jm, draft) ||
        !ship_prepare(jm, spec, draft) || (spec->has_job_data && !job_data_place(jm, spec, draft)))
        return false;
    draft_seal(draft);
    if (pb__job_spec__get_packed_size(&draft->spec) > SPEC_LIMIT)
        return error_set(FAULT_INPUT,
                         "a job's command, variables and grids can have at most %lu MiB: put long "
                         "lists in a file, with --each-line or --table",
                         SPEC_LIMIT / MIB);
    return cluster_wake(jm);
}

bool submit_job(jm_t *jm, const jm_spec_t *spec, shape_t shape, jm_job_t *job)
{
    call_t call = {0};
    Pb__Submit *submit = CALL_BEGIN(&call, SUBMIT);
    Pb__Items items = shape.items ? page_view(shape.items) : (Pb__Items)PB__ITEMS__INIT;
    const Pb__JobInfo *info = NULL;
    draft_t draft;

    draft_init(&draft);
    if (draft_prepare(jm, spec, &draft)) {
        draft.options.ephemeral = shape.ephemeral;
        submit->key = (ProtobufCBinaryData){JOB_KEY_SIZE, draft.key};
        submit->spec = &draft.spec;
        submit->options = &draft.options;
        submit->items = items.n_sizes ? &items : NULL;
        submit->hold = draft.hold;
        submit->replaces = spec->replaces;
        submit->open = shape.open;
        submit->staged = shape.staged;
        info = CALL_RUN(jm, &call, JOB);
    }
    *job = info ? info->id : 0;
    call_clear(&call);
    draft_free(&draft);
    return *job;
}

static bool kinds_find(const jm_t *jm, const jm_spec_t *const *specs, size_t count, uint64_t *kinds)
{
    bool drafted = true;

    for (size_t i = 0; drafted && i < count; i++) {
        draft_t draft;

        draft_init(&draft);
        drafted = spec_draft(specs[i], jm, &draft);
        kinds[i] = draft.options.kind;
        draft_free(&draft);
    }
    return drafted;
}

jm_status_t jm_estimate(jm_t *jm, const jm_spec_t *const *specs, size_t count, double *seconds)
{
    call_t call = {0};
    Pb__Estimate *asked = CALL_BEGIN(&call, ESTIMATE);

    asked->n_kinds = count;
    asked->kinds = arena_alloc(&call.arena, count * sizeof *asked->kinds);

    const Pb__Estimate *answer =
        kinds_find(jm, specs, count, asked->kinds) ? CALL_RUN(jm, &call, ESTIMATE) : NULL;
    bool answered = answer;

    for (size_t i = 0; answered && i < count; i++)
        seconds[i] = i < answer->n_times ? (double)answer->times[i] / SECOND : 0;
    call_clear(&call);
    return error_status(answered);
}
