/* A job of one live task that stands for a task of an earlier job, and uses that job's files. */
#include "client/lib/connection/items.h"
#include "client/lib/jm_tunnel.h"

#include <sodium.h>

static bool runs_alone(const Pb__JobInfo *info)
{
    return !info->options->together_min ||
           error_set(FAULT_INPUT, "the tasks of job %ju run only together", (uintmax_t)info->id);
}

/* What the task got from `after_each`, its stand-in gets from single tasks in `after`. */
static void upstream_copy(arena_t *arena, const Pb__JobOptions *old, uint32_t task,
                          Pb__JobOptions *options)
{
    size_t count = options->n_after = options->n_after_tasks = old->n_after + old->n_after_each;

    options->after = arena_alloc(arena, count * sizeof *options->after);
    options->after_tasks = arena_alloc(arena, count * sizeof *options->after_tasks);
    for (size_t i = 0; i < count; i++) {
        options->after[i] = i < old->n_after ? old->after[i] : old->after_each[i - old->n_after];
        options->after_tasks[i] = i < old->n_after ? wire_after_task(old, i) : task;
    }
    options->after_end = old->after_end;
    options->n_after_end = old->n_after_end;
    options->after_end_files = old->after_end_files;
}

static void submit_fill(Pb__Submit *submit, arena_t *arena, const Pb__JobInfo *info, uint32_t task)
{
    Pb__JobSpec *spec = submit->spec = wire_copy(arena, info->spec);
    Pb__JobOptions *options = submit->options = WIRE_NEW(arena, job_options);

    submit->key = (ProtobufCBinaryData){JOB_KEY_SIZE, arena_alloc(arena, JOB_KEY_SIZE)};
    randombytes_buf(submit->key.data, JOB_KEY_SIZE);
    spec->as_task = spec->as_task ?: task;
    spec->live = PB__JOB_SPEC__LIVE__TERMINAL;
    spec->timeout = 0;
    if (spec->batch)
        spec->batch->output = spec->batch->error = "";
    options->name = "replay";
    options->needs = info->options->needs;
    options->at_most_once = true;
    options->files_of = info->options->files_of ?: info->id;
    upstream_copy(arena, info->options, task, options);
}

jm_status_t jm_replay(jm_t *jm, jm_job_t job, uint32_t task, const char *worker, jm_job_t *replay)
{
    items_t items = {0};
    call_t call = {0};
    Pb__Submit *submit = CALL_BEGIN(&call, SUBMIT);
    const Pb__JobInfo *made = NULL;
    jm_bytes_t item;

    if (items_open(&items, jm, job) && items_check_command(&items, task) &&
        runs_alone(items.info) && items_get(&items, task, task, &item)) {
        uint32_t size = (uint32_t)item.size;
        Pb__Items own = PB__ITEMS__INIT;

        own.sizes = &size;
        own.n_sizes = 1;
        own.data = (ProtobufCBinaryData){item.size, (uint8_t *)item.data};
        submit_fill(submit, &call.arena, items.info, task);
        submit->items = submit->spec->n_columns ? &own : NULL;
        submit->options->on = (char *)worker;
        made = CALL_RUN(jm, &call, JOB);
    }
    *replay = made ? made->id : 0;
    call_clear(&call);
    items_close(&items);
    return error_status(*replay);
}
