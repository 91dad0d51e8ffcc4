/* The worker's side, under jm__serve. */
#include "client/octave/native/item.h"
#include "client/octave/native/labs.h"
#include "client/octave/native/queue.h"
#include "client/octave/native/task_link.h"

#include <string.h>

static jm_runner_t *runner;
static const jm_call_t *current;
static bool in_task;
static unsigned seeded; /* a bit for each generator that this task has drawn from */

/* The function that the Octave code holds, so that it is decoded only when it changes. */
static bytes_t function;
static bool function_is_held;

static jm_runner_event_t event_next(void)
{
    jm_runner_event_t event;

    if (!runner)
        check(jm_runner_open(&runner));
    check(jm_runner_next(runner, &event, &current));
    in_task = event == JM_RUNNER_TASK;
    seeded = 0;
    if (in_task)
        labs_begin(current);
    return event;
}

/* [id, data] = next_job(); the id is 0 when the process should exit. */
static void next_job(const mex_call_t *call)
{
    bool started = event_next() == JM_RUNNER_JOB_START;

    function_is_held = false;
    out_number(call, 0, started ? (double)current->job : 0);
    out_array(call, 1,
              array_from_bytes(started ? current->job_data : (jm_bytes_t){0}, mxUINT8_CLASS));
}

/* Whether it differs from the one before. */
static bool function_take(jm_bytes_t next)
{
    if (function_is_held && next.size == function.count &&
        (next.size == 0 || memcmp(next.data, function.at, next.size) == 0))
        return false;
    function.count = 0;
    bytes_append(&function, next.data, next.size);
    return function_is_held = true;
}

/* [seed, outputs, arguments, changed] = next_task(); the seed is -1 at the job's end. */
static void next_task(const mex_call_t *call)
{
    if (event_next() != JM_RUNNER_TASK) {
        for (int i = 0; i < call->out_count; i++)
            out_number(call, i, -1);
        return;
    }

    item_t item = item_read(current->item);

    out_number(call, 0, current->seed);
    out_number(call, 1, (double)item.outputs);
    out_array(call, 2, list_read(&item.arguments));
    out_number(call, 3, function_take(item.function));
}

/* more = skip_task(): takes the next task without reading it. */
static void skip_task(const mex_call_t *call)
{
    out_number(call, 0, event_next() == JM_RUNNER_TASK);
}

static void answer_send(jm_answer_t answer, const bytes_t *value, const char *note)
{
    queue_finish(false);
    labs_end(answer == JM_ANSWER_VALUE);
    task_link_close();
    in_task = false;
    check(jm_runner_answer(runner, answer, &(jm_bytes_t){value->at, value->count}, 1, note));
}

/* answer(results) */
static void answer(const mex_call_t *call)
{
    bytes_t value RELEASED_BY(bytes_release) = {0};

    list_write(&value, call->in[0], NULL);
    answer_send(JM_ANSWER_VALUE, &value, NULL);
}

/* answer_error(error, note, host_is_unfit) */
static void answer_error(const mex_call_t *call)
{
    bytes_t value RELEASED_BY(bytes_release) = {0};

    function_is_held = false;
    if (!in_task)
        fail("failed", "%s", in_text(call, 1));
    value_write(&value, call->in[0], NULL);
    answer_send(in_number(call, 2) != 0 ? JM_ANSWER_UNFIT : JM_ANSWER_ERROR, &value,
                in_text(call, 1));
}

/* [task, attempt, seed] = current_task(); zeros outside a task. */
static void current_task(const mex_call_t *call)
{
    out_number(call, 0, in_task ? current->task : 0);
    out_number(call, 1, in_task ? current->attempt : 0);
    out_number(call, 2, in_task ? current->seed : 0);
}

/* seed = first_draw(generator); -1 unless this is the task's first use of that one. */
static void first_draw(const mex_call_t *call)
{
    unsigned bit = 1U << (unsigned)in_number(call, 0);

    out_number(call, 0, in_task && !(seeded & bit) ? (double)current->seed : -1);
    seeded |= bit;
}

static item_t item_now(void)
{
    if (!in_task)
        fail("invalid", "no task is running");
    return item_read(current->item);
}

/* item = current_item(with_arguments) */
static void current_item(const mex_call_t *call)
{
    item_t item = item_now();
    mxArray *items = items_new(1);

    items_set(items, 0, &item, in_number(call, 0) != 0);
    out_array(call, 0, items);
}

/* bytes = current_function() */
static void current_function(const mex_call_t *call)
{
    out_array(call, 0, array_from_bytes(item_now().function, mxUINT8_CLASS));
}

/* keep_state(): later tasks and jobs start with the directory and variables as they are now. */
static void keep_state(const mex_call_t *call)
{
    (void)call;
    jm_runner_dedicate(runner);
    jm_runner_keep_all(runner);
}

const command_t runner_commands[] = {
    {"next_task", next_task, 0},
    {"answer", answer, 1},
    {"answer_error", answer_error, 3},
    {"skip_task", skip_task, 0},
    {"next_job", next_job, 0},
    {"current_task", current_task, 0},
    {"first_draw", first_draw, 1},
    {"current_item", current_item, 1},
    {"current_function", current_function, 0},
    {"keep_state", keep_state, 0},
    {0},
};
