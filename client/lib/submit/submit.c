#include "client/lib/submit/submit.h"

#include "client/lib/connection/bulk.h"
#include "client/lib/connection/job.h"
#include "client/lib/submit/ship.h"
#include "common/base/units.h"

#include <stdlib.h>
#include <string.h>

bool submit_place_job_data(jm_t *jm, draft_t *draft, const jm_bytes_t *parts, size_t count)
{
    page_t page = {0};
    uint64_t size = bulk_size(parts, count);
    bool placed = true;

    if (size > ITEM_LIMIT) {
        digest_t digest = bulk_digest(parts, count);
        Pb__FileRef file = bulk_blob_ref(draft->key, &digest);

        placed = bulk_put_parts(jm, &file, parts, count);
        page_add_blob(&page, &digest);
    } else {
        page_add(&page, parts, count);
    }

    Pb__Items items = page_view(&page);

    draft->spec.job_data = wire_copy(&draft->arena, &items);
    if (placed && items.n_in_blob)
        draft_note_blob(draft, items.data, size);
    page_free(&page);
    return placed;
}

static bool job_data_place(jm_t *jm, const jm_spec_t *spec, draft_t *draft)
{
    if (spec->code.count) {
        Pb__Code *code = draft->spec.origin->code = WIRE_NEW(&draft->arena, code);

        code->files = spec->code.at;
        code->n_files = spec->code.count;
        code->data_size = spec->job_data.count;
    }
    return submit_place_job_data(jm, draft, &(jm_bytes_t){spec->job_data.at, spec->job_data.count},
                                 1);
}

typedef struct {
    jm_job_t job;
    uint32_t task; /* 0 for all */
} awaited_t;

static int awaited_compare(const void *one, const void *other)
{
    const awaited_t *first = one, *second = other;

    if (first->job != second->job)
        return first->job > second->job ? 1 : -1;
    return (first->task > second->task) - (first->task < second->task);
}

/* JOB, or where `takes_task` also JOB[TASK]. */
static bool awaited_find(jm_t *jm, arena_t *arena, const char *text, bool takes_task,
                         awaited_t *awaited)
{
    const char *bracket = takes_task ? strrchr(text, '[') : NULL;
    size_t digits = bracket ? strspn(bracket + 1, "0123456789") : 0;
    uint64_t task = 0;

    if (digits && strcmp(bracket + 1 + digits, "]") == 0) {
        if (!units_parse_count(arena_format(arena, "%.*s", (int)digits, bracket + 1), 1,
                               JOB_TASKS_LIMIT, &task, error_fault()))
            return error_prefix("the task in '%s'", text);
        text = arena_format(arena, "%.*s", (int)(bracket - text), text);
    }
    awaited->task = (uint32_t)task;
    return jm_find(jm, text, &awaited->job) == JM_OK;
}

/* Gives each once, and no task of a job that is awaited whole. Only with `singles` may there be
 * tasks, which go to its after_tasks. */
static bool jobs_find(jm_t *jm, arena_t *arena, const texts_t *names, uint64_t **jobs,
                      size_t *count, Pb__JobOptions *singles)
{
    awaited_t *all = arena_alloc(arena, names->count * sizeof *all), kept = {0};
    uint32_t *tasks = arena_alloc(arena, names->count * sizeof *tasks);

    *jobs = arena_alloc(arena, names->count * sizeof **jobs);
    for (size_t i = 0; i < names->count; i++)
        if (!awaited_find(jm, arena, names->at[i], singles, &all[i]))
            return false;
    qsort(all, names->count, sizeof *all, awaited_compare);
    for (size_t i = 0; i < names->count; i++) {
        if (all[i].job == kept.job && (!kept.task || all[i].task == kept.task))
            continue;
        kept = all[i];
        tasks[*count] = kept.task;
        (*jobs)[(*count)++] = kept.job;
        if (singles && kept.task) {
            singles->after_tasks = tasks;
            singles->n_after_tasks = *count;
        }
    }
    return true;
}

bool submit_find_upstream(jm_t *jm, draft_t *draft)
{
    Pb__JobOptions *options = &draft->options;
    arena_t *arena = &draft->arena;

    return jobs_find(jm, arena, &draft->after, &options->after, &options->n_after, options) &&
           jobs_find(jm, arena, &draft->after_each, &options->after_each, &options->n_after_each,
                     NULL) &&
           jobs_find(jm, arena, &draft->after_end, &options->after_end, &options->n_after_end,
                     NULL);
}

bool submit_draft(const jm_t *jm, const jm_spec_t *spec, draft_t *draft)
{
    if (!spec_draft(spec, jm, draft))
        return false;
    for (size_t i = 0; i < draft->notices.count; i++)
        cluster_notice(jm, "%s", draft->notices.at[i]);
    return true;
}

bool submit_size_check(draft_t *draft)
{
    draft_seal(draft);
    if (pb__job_spec__get_packed_size(&draft->spec) > SPEC_LIMIT)
        return error_set(FAULT_INPUT,
                         "a job's command, variables and grids can have at most %lu MiB: put long "
                         "lists in a file, with --each-line or --table",
                         SPEC_LIMIT / MIB);
    return true;
}

static bool draft_prepare(jm_t *jm, const jm_spec_t *spec, const uint8_t *key, draft_t *draft)
{
    if (jm->task)
        return error_set(FAULT_INPUT, "a task's own credential cannot submit jobs: name a profile, "
                                      "or 'local' for a personal cluster on this worker");
    if (spec->trial.dry_run)
        return error_set(FAULT_INPUT, "with --dry-run nothing is submitted, and only 'jm run', 'jm "
                                      "submit', 'jm flow' and jm_dry_run can show their jobs");
    if (!submit_draft(jm, spec, draft))
        return false;
    if (key)
        memcpy(draft->key, key, JOB_KEY_SIZE);
    if (!submit_find_upstream(jm, draft) || !ship_prepare(jm, spec, draft) ||
        (spec->has_job_data && !job_data_place(jm, spec, draft)))
        return false;
    draft->options.after_end_files =
        draft->spec.shipped && draft->options.n_after_end && !job_only_notifies(&draft->options);
    return submit_size_check(draft) && cluster_wake(jm);
}

bool submit_is_one_message(const jm_spec_t *spec)
{
    return spec->rows.ends.count == 0 && (spec->rows.rows || !spec->columns.count);
}

bool submit_call_make(jm_t *jm, const jm_spec_t *spec, shape_t shape, call_t *call)
{
    Pb__Submit *submit = CALL_BEGIN(call, SUBMIT);
    Pb__Items items = shape.items ? page_view(shape.items) : (Pb__Items)PB__ITEMS__INIT;
    draft_t draft;

    draft_init(&draft);
    draft.options.ephemeral = shape.ephemeral;

    bool prepared = draft_prepare(jm, spec, shape.key, &draft);

    if (prepared) {
        submit->key =
            (ProtobufCBinaryData){JOB_KEY_SIZE, arena_copy(&call->arena, draft.key, JOB_KEY_SIZE)};
        submit->spec = wire_copy(&call->arena, &draft.spec);
        submit->options = wire_copy(&call->arena, &draft.options);
        submit->items = items.n_sizes ? arena_copy(&call->arena, &items, sizeof items) : NULL;
        submit->hold = draft.hold;
        submit->replaces = spec->replaces;
        submit->open = shape.open;
        submit->staged = shape.staged;
    }
    draft_free(&draft);
    return prepared;
}

bool submit_job(jm_t *jm, const jm_spec_t *spec, shape_t shape, jm_job_t *job)
{
    call_t call = {0};
    const Pb__JobInfo *info =
        submit_call_make(jm, spec, shape, &call) ? CALL_RUN(jm, &call, JOB) : NULL;

    *job = info ? info->id : 0;
    call_clear(&call);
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
