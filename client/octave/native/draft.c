/* A job's tasks, from createTask until the manager has them. Commands start with the draft. */
#include "client/octave/native/item.h"

#include "common/base/deferred.h"
#include "common/base/limits.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#define PUSH_INTERVAL (2 * MILLISECOND)

typedef struct {
    size_t at, size;
} span_t;

typedef struct {
    item_t item; /* but for its bytes, which move as the store grows */
    span_t function, arguments;
} task_t;

typedef struct {
    VECTOR(task_t) tasks; /* those not yet sent */
    size_t sent;
    bytes_t store;
    bytes_t shared;     /* the first task's function, which travels once, in the job's data */
    span_t latest;      /* the last other function, which the next task may use too */
    bool has_sent_data; /* so it is too late to share a function */
    bool reuses;        /* so its items leave out their times, which would count as inputs */
    words_t words;
    jm_feed_t *feed;
    deferred_t sender; /* its lock is over the feed and `has_grown` */
    bool has_grown;    /* since the sender last ran */
} draft_t;

static draft_t *in_draft(const mex_call_t *call)
{
    return in_held(call, 0, HELD_DRAFT);
}

/* draft = draft_new() */
static void draft_new(const mex_call_t *call)
{
    draft_t *self = mem_zeroed(sizeof *self);

    self->sender.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    out_number(call, 0, held_add(HELD_DRAFT, self));
}

static void draft_free(const mex_call_t *call)
{
    draft_t *self = in_held_remove(call, 0, HELD_DRAFT);

    deferred_stop(&self->sender);
    jm_feed_close(self->feed);
    words_release(&self->words);
    free(self->tasks.at);
    free(self->store.at);
    free(self->shared.at);
    free(self);
}

static jm_bytes_t span_bytes(const draft_t *self, span_t span)
{
    return (jm_bytes_t){span.size ? self->store.at + span.at : NULL, span.size};
}

static bool bytes_equal(jm_bytes_t left, jm_bytes_t right)
{
    return left.size && left.size == right.size && memcmp(left.data, right.data, left.size) == 0;
}

static span_t function_store(draft_t *self, const mxArray *function, words_t *words)
{
    span_t span = {.at = self->store.count};

    value_write(&self->store, function, words);
    span.size = self->store.count - span.at;

    jm_bytes_t bytes = span_bytes(self, span);

    if (self->shared.count == 0 && !self->has_sent_data)
        bytes_append(&self->shared, bytes.data, bytes.size);
    if (bytes_equal(bytes, (jm_bytes_t){self->shared.at, self->shared.count})) {
        self->store.count = span.at;
        return (span_t){0};
    }
    if (bytes_equal(bytes, span_bytes(self, self->latest)))
        self->store.count = span.at;
    else
        self->latest = span;
    return self->latest;
}

static span_t arguments_store(draft_t *self, const mxArray *arguments, bool is_list, words_t *words)
{
    size_t at = self->store.count;

    if (is_list) {
        list_write(&self->store, arguments, words);
    } else {
        count_write(&self->store, 1);
        value_write(&self->store, arguments, words);
    }
    return (span_t){at, self->store.count - at};
}

/* [first, last, words] = draft_add(draft, function, outputs, inputs, inputs_are_lists): a task for
 * each element of `inputs`. An error adds none. Words that are asked for are not kept in the draft.
 */
static void draft_add(const mex_call_t *call)
{
    draft_t *self = in_draft(call);
    size_t count = mxGetNumberOfElements(call->in[3]);
    bool lists = in_number(call, 4) != 0;
    words_t own_words RELEASED_BY(words_release) = {0};
    words_t *words = call->out_count > 2 ? &own_words : &self->words;
    task_t task = {.item = {.outputs = (uint64_t)in_number(call, 2), .created = time(NULL)},
                   .function = function_store(self, call->in[1], words)};

    VECTOR_RESERVE(self->tasks, count);
    for (size_t i = 0; i < count; i++) {
        task.arguments = arguments_store(self, mxGetCell(call->in[3], (mwIndex)i), lists, words);
        self->tasks.at[self->tasks.count + i] = task;
    }
    out_number(call, 0, (double)(self->sent + self->tasks.count + 1));
    self->tasks.count += count;
    out_number(call, 1, (double)(self->sent + self->tasks.count));
    if (call->out_count > 2)
        out_array(call, 2, words_as_cell(words));
}

/* draft_keep(draft, count): takes back the tasks after those. */
static void draft_keep(const mex_call_t *call)
{
    draft_t *self = in_draft(call);

    self->tasks.count = MIN(self->tasks.count, (size_t)in_number(call, 1) - self->sent);
}

static task_t *task_find(draft_t *self, double number)
{
    if (!(number > (double)self->sent && number <= (double)(self->sent + self->tasks.count)))
        fail("invalid", "the job has no task %g", number);
    return &self->tasks.at[(size_t)number - 1 - self->sent];
}

static item_t task_item(const draft_t *self, const task_t *task)
{
    item_t item = task->item;

    item.function = span_bytes(self, task->function);
    item.arguments = span_bytes(self, task->arguments);
    return item;
}

/* draft_set(draft, numbers, field, value), with the fields of draft_items. */
static void draft_set(const mex_call_t *call)
{
    draft_t *self = in_draft(call);
    const char *field = in_text(call, 2);
    const mxArray *value = call->in[3];

    for (size_t i = 0; i < mxGetNumberOfElements(call->in[1]); i++) {
        task_t *task = task_find(self, mxGetPr(call->in[1])[i]);

        if (strcmp(field, "arguments") == 0)
            task->arguments = arguments_store(self, value, true, &self->words);
        else if (strcmp(field, "callee") == 0)
            task->function = function_store(self, value, &self->words);
        else
            item_set_number(&task->item, field, mxGetScalar(value));
    }
}

/* items = draft_items(draft, numbers, with_arguments) */
static void draft_items(const mex_call_t *call)
{
    draft_t *self = in_draft(call);
    size_t count = mxGetNumberOfElements(call->in[1]);
    mxArray *items = items_new(count);

    for (size_t i = 0; i < count; i++) {
        item_t item = task_item(self, task_find(self, mxGetPr(call->in[1])[i]));

        items_set(items, i, &item, in_number(call, 2) != 0);
    }
    out_array(call, 0, items);
}

/* [count, shared_function, words, most_outputs] = draft_summary(draft) */
static void draft_summary(const mex_call_t *call)
{
    draft_t *self = in_draft(call);
    uint64_t most_outputs = 0;

    out_number(call, 0, (double)(self->sent + self->tasks.count));
    if (call->out_count > 1)
        out_array(
            call, 1,
            array_from_bytes((jm_bytes_t){self->shared.at, self->shared.count}, mxUINT8_CLASS));
    if (call->out_count <= 2)
        return;
    for (size_t i = 0; i < self->tasks.count; i++)
        most_outputs = MAX(most_outputs, self->tasks.at[i].item.outputs);
    out_array(call, 2, words_as_cell(&self->words));
    out_number(call, 3, (double)most_outputs);
}

static void spec_release(jm_spec_t **spec)
{
    jm_spec_free(*spec);
}

/* From the options, command and job data. The options are a cell with a name and a value in each
 * column, and `code` one with a path and its bytes. */
static void spec_fill(const mex_call_t *call, const draft_t *self, const mxArray *code,
                      jm_spec_t *spec)
{
    const mxArray *options = call->in[2];
    size_t words = mxGetNumberOfElements(call->in[3]);
    const char **argv = mxCalloc(words + 1, sizeof *argv);
    jm_bytes_t data = in_bytes(call, 4);

    for (mwIndex i = 0; i < (mwIndex)mxGetNumberOfElements(options); i += 2)
        check(
            jm_spec_set(spec, text_of(mxGetCell(options, i)), text_of(mxGetCell(options, i + 1))));
    for (size_t i = 0; i < words; i++)
        argv[i] = text_of(mxGetCell(call->in[3], (mwIndex)i));
    check(jm_spec_runner(spec, argv));
    jm_spec_job_data(spec, data.data, data.size);
    for (mwIndex i = 0; i < (mwIndex)mxGetNumberOfElements(code); i += 2) {
        const mxArray *text = mxGetCell(code, i + 1);

        jm_spec_code(spec, text_of(mxGetCell(code, i)), mxGetData(text),
                     mxGetNumberOfElements(text));
    }
    jm_spec_kind(spec, self->shared.at, self->shared.count);
}

/* id = draft_open(draft, cluster, options, command, job_data, runs_at_once, replaced_job,
 * is_ephemeral, inputs, reads_number, code). `inputs`, which may be empty, and `reads_number`
 * are as in jm_runner_inputs_t. */
static void draft_open(const mex_call_t *call)
{
    draft_t *self = in_draft(call);
    jm_spec_t *spec RELEASED_BY(spec_release) = jm_spec_new();

    spec_fill(call, self, call->in[10], spec);
    if ((self->reuses = in_bytes(call, 8).size > 0))
        jm_spec_runner_inputs(spec, &(jm_runner_inputs_t){in_bytes(call, 8),
                                                          .reads_number = in_number(call, 9) != 0});
    jm_spec_replace(spec, (jm_job_t)in_number(call, 6));
    jm_feed_close(self->feed);
    check(jm_feed_open(in_held(call, 1, HELD_CLUSTER), spec,
                       (in_number(call, 5) != 0 ? JM_FEED_OPEN : 0) |
                           (in_number(call, 7) != 0 ? JM_FEED_EPHEMERAL : 0),
                       &self->feed));
    self->has_sent_data = in_bytes(call, 4).size > 0;
    out_number(call, 0, (double)jm_feed_job(self->feed));
}

/* ids = draft_dcr(draft, cluster, options, command, job_data, commutative, backlog, code)
 * The shared function computes, and the one task both decomposes and reduces. */
static void draft_dcr(const mex_call_t *call)
{
    draft_t *self = in_draft(call);
    jm_spec_t *spec RELEASED_BY(spec_release) = jm_spec_new();
    bytes_t whole RELEASED_BY(bytes_release) = {0};
    item_t item = task_item(self, task_find(self, 1));
    mxArray *ids = mxCreateDoubleMatrix(1, 3, mxREAL);
    jm_dcr_jobs_t jobs;

    spec_fill(call, self, call->in[7], spec);
    item_write_head(&whole, &item);
    bytes_append(&whole, item.function.data, item.function.size);
    bytes_append(&whole, item.arguments.data, item.arguments.size);
    check(jm_dcr_submit(in_held(call, 1, HELD_CLUSTER), spec,
                        &(jm_dcr_t){.item = {whole.at, whole.count},
                                    .commutative = in_number(call, 5) != 0,
                                    .backlog = (uint32_t)in_number(call, 6)},
                        &jobs));
    memcpy(mxGetPr(ids),
           (double[]){(double)jobs.decompose, (double)jobs.compute, (double)jobs.reduce},
           3 * sizeof(double));
    out_array(call, 0, ids);
}

static jm_status_t task_feed(draft_t *self, const task_t *task, bytes_t *head)
{
    item_t item = task_item(self, task);

    item.created = self->reuses ? 0 : item.created;
    head->count = 0;
    item_write_head(head, &item);

    jm_bytes_t parts[] = {{head->at, head->count}, item.function, item.arguments};

    bytes_sent += head->count + item.function.size + item.arguments.size;
    return jm_feed_override(self->feed, item.timeout ? (double)item.timeout / 1e6 : -1,
                            (int)item.retries - 1)
               ?: jm_feed_add_parts(self->feed, parts, COUNT_OF(parts));
}

/* Gives the feed the tasks that it lacks, and then has `send` send them. */
static void tasks_send(draft_t *self, jm_status_t (*send)(draft_t *self))
{
    bytes_t head RELEASED_BY(bytes_release) = {0};
    jm_status_t status = JM_OK;

    if (!self->feed)
        fail("invalid", "the job is not open");
    pthread_mutex_lock(&self->sender.lock);
    for (size_t i = jm_feed_count(self->feed) - self->sent; i < self->tasks.count && !status; i++)
        status = task_feed(self, &self->tasks.at[i], &head);
    status = status ?: send(self);
    pthread_mutex_unlock(&self->sender.lock);
    check(status);
    self->sent += self->tasks.count;
    self->tasks.count = self->store.count = 0;
    self->latest = (span_t){0};
}

static jm_status_t send_and_wait(draft_t *self)
{
    return jm_feed_flush(self->feed);
}

static jm_status_t send_last(draft_t *self)
{
    return jm_feed_finish(self->feed);
}

/* Tasks that closely follow others are left to the sender, and so share a message. */
static jm_status_t send_soon(draft_t *self)
{
    if (!self->has_grown)
        jm_feed_push(self->feed);
    self->has_grown = true;
    deferred_request(&self->sender);
    return JM_OK;
}

/* The next use of the feed meets any error again. */
static bool sender_work(void *context)
{
    draft_t *self = context;

    self->has_grown = false;
    return jm_feed_poll(self->feed);
}

/* draft_send(draft, is_last): returns once the manager has the tasks. */
static void draft_send(const mex_call_t *call)
{
    tasks_send(in_draft(call), in_number(call, 1) != 0 ? send_last : send_and_wait);
}

/* draft_push(draft): sends the tasks within milliseconds, whatever Octave does next. */
static void draft_push(const mex_call_t *call)
{
    draft_t *self = in_draft(call);

    if (!self->sender.started) {
        self->sender = (deferred_t){.work = sender_work, .context = self, .delay = PUSH_INTERVAL};
        if (deferred_start(&self->sender) != 0)
            fail("failed", "cannot start a thread");
    }
    tasks_send(self, send_soon);
}

const command_t draft_commands[] = {
    {"draft_add", draft_add, 5},         {"draft_set", draft_set, 4},
    {"draft_new", draft_new, 0},         {"draft_free", draft_free, 1},
    {"draft_keep", draft_keep, 2},       {"draft_items", draft_items, 3},
    {"draft_summary", draft_summary, 1}, {"draft_open", draft_open, 11},
    {"draft_send", draft_send, 2},       {"draft_push", draft_push, 1},
    {"draft_dcr", draft_dcr, 8},         {0},
};
