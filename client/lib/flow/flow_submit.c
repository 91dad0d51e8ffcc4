/* A flow's steps become jobs: all of them, or none. */
#include "client/lib/connection/call_window.h"
#include "client/lib/flow/flow.h"
#include "client/lib/submit/dry_run.h"
#include "client/lib/submit/submit.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

static step_t *queued_step(flow_t *flow, size_t index)
{
    return &flow->steps.at[flow->queue_order[index]];
}

static bool wait_set(flow_t *flow, jm_spec_t *spec, const wait_t *wait, jm_job_t id)
{
    const char *job = arena_format(&flow->arena, "%" PRIu64, id);

    return jm_spec_set(spec, WAIT_OPTIONS[wait->kind],
                       wait->task ? arena_format(&flow->arena, "%s[%u]", job, wait->task) : job) ==
           JM_OK;
}

/* A flow is used once, since its steps' specs come to name other jobs. */
static bool steps_begin(flow_t *flow)
{
    jm_spec_t **specs = arena_alloc(&flow->arena, flow->steps.count * sizeof(jm_spec_t *));

    if (flow->was_submitted)
        return error_set(FAULT_INPUT, "a flow is submitted once: open '%s' again", flow->path);
    flow->was_submitted = true;
    for (size_t i = 0; i < flow->steps.count; i++) {
        specs[i] = flow->steps.at[i].spec;
        specs[i]->steps = specs;
        specs[i]->step_count = flow->steps.count;
    }
    return true;
}

typedef struct {
    jm_t *jm;
    flow_t *flow;
    call_window_t window;
    VECTOR(step_t *) sent; /* by their calls */
    uint8_t key[JOB_KEY_SIZE];
    const step_t *failed;
    error_state_t failure;
} submission_t;

static bool submission_fail(submission_t *self, const step_t *step)
{
    if (!self->failed) {
        self->failed = step;
        self->failure = *error_state();
    }
    return false;
}

/* False if the manager has not answered. */
static bool answer_take(submission_t *self)
{
    size_t call = self->window.taken;
    const Pb__JobInfo *info = call_window_take(&self->window, PB__MESSAGE__BODY_JOB);

    if (info)
        self->sent.at[call]->shown.job = info->id;
    else
        submission_fail(self, self->sent.at[call]);
    return self->window.taken > call;
}

/* False once any step has failed. */
static bool answers_await(submission_t *self, size_t left)
{
    while (call_window_pending(&self->window) > left && answer_take(self))
        continue;
    return !self->failed;
}

/* A step that waits for nothing is held until the last is on disk. */
static bool step_link(flow_t *flow, step_t *step)
{
    if (!step->waits.count && jm_spec_set(step->spec, "hold", "true") != JM_OK)
        return false;
    for (const wait_t *wait = step->waits.at; wait < step->waits.at + step->waits.count; wait++)
        if (!wait_set(flow, step->spec, wait,
                      flow->steps.at[wait->step].shown.job ?: STEP_JOB + wait->step))
            return false;
    return true;
}

/* One with too many tasks for a message goes by itself. The first call also makes the connection,
 * which nothing would tend while the next step's files are sent. */
static bool step_submit(submission_t *self, step_t *step)
{
    bool goes_alone = !submit_is_one_message(step->spec);

    if (!answers_await(self, goes_alone || self->window.taken == 0 ? 0 : CALL_WINDOW - 1))
        return false;
    if (!step_link(self->flow, step) || !cluster_go_on(self->jm))
        return submission_fail(self, step);
    if (goes_alone)
        return jm_submit(self->jm, step->spec, &step->shown.job) == JM_OK ||
               submission_fail(self, step);
    wire_key_set_step(self->key, (uint32_t)(step - self->flow->steps.at));
    if (!submit_call_make(self->jm, step->spec, (shape_t){&step->spec->rows.last, .key = self->key},
                          call_window_next(&self->window)))
        return submission_fail(self, step);
    VECTOR_PUSH(self->sent, step);
    call_window_send(&self->window);
    return true;
}

/* The jobs of the steps that have one and pass the test, in the queue's order. */
static jm_status_t steps_control(jm_t *jm, flow_t *flow, bool (*test)(const step_t *),
                                 jm_action_t action)
{
    jm_job_t *jobs = arena_alloc(&flow->arena, flow->steps.count * sizeof *jobs);
    size_t count = 0;

    for (size_t i = 0; i < flow->steps.count; i++)
        if (queued_step(flow, i)->shown.job && (!test || test(queued_step(flow, i))))
            jobs[count++] = queued_step(flow, i)->shown.job;
    return jm_control_all(jm, jobs, count, action);
}

static void steps_remove(submission_t *self)
{
    flow_t *flow = self->flow;

    cluster_defer_interrupts(true);
    answers_await(self, 0);

    bool removed = call_window_pending(&self->window) == 0 &&
                   steps_control(self->jm, flow, NULL, JM_DESTROY) == JM_OK;

    cluster_defer_interrupts(false);
    for (size_t i = 0; removed && i < flow->steps.count; i++)
        flow->steps.at[i].shown.job = 0;
    flow->remains = removed ? "nothing is submitted"
                            : arena_format(&flow->arena,
                                           "no step has run, but some are still held: 'jm flow "
                                           "cancel %s' ends them",
                                           flow->group);
    *error_state() = self->failure;
    error_prefix("%s: step '%s'", flow->path, self->failed->shown.name);
}

static bool steps_submit(jm_t *jm, flow_t *flow)
{
    submission_t self = {jm, .flow = flow};
    bool begun = call_window_open(&self.window, jm) && steps_begin(flow);

    randombytes_buf(self.key, sizeof self.key);
    for (size_t i = 0; begun && i < flow->steps.count && step_submit(&self, queued_step(flow, i));)
        i++;
    if (self.failed || !answers_await(&self, 0))
        steps_remove(&self);
    call_window_close(&self.window);
    free(self.sent.at);
    return begun && !self.failed;
}

static bool step_starts_flow(const step_t *step)
{
    return !step->waits.count && !step->shown.outline.held;
}

static bool steps_release(jm_t *jm, flow_t *flow)
{
    return steps_control(jm, flow, step_starts_flow, JM_RELEASE) == JM_OK ||
           error_set(FAULT_MANAGER,
                     "%s. The flow is submitted, and 'jm flow retry %s' starts the rest",
                     jm_error(), flow->group);
}

jm_status_t jm_flow_submit(jm_t *jm, jm_flow_t *flow)
{
    return error_status(jm_flow_prepare(jm, flow) == JM_OK && steps_submit(jm, flow) &&
                        steps_release(jm, flow));
}

/* A step's preview waits for those of the steps before it. */
static bool step_show(jm_t *jm, flow_t *flow, size_t index, dry_run_t *runs)
{
    const step_t *step = &flow->steps.at[index];

    for (const wait_t *wait = step->waits.at; wait < step->waits.at + step->waits.count; wait++) {
        jm_job_t job = runs[wait->step].preview;

        runs[index].follows_a_run |= !job;
        if (job && !wait_set(flow, step->spec, wait, job))
            return false;
    }
    return dry_run_show(jm, step->spec, &runs[index]);
}

jm_status_t jm_flow_dry_run(jm_t *jm, jm_flow_t *flow,
                            void (*step)(void *context, const jm_step_t *),
                            bool (*command)(void *context, const char *text), void *context)
{
    dry_run_t *runs = arena_alloc(&flow->arena, flow->steps.count * sizeof *runs);
    bool going = steps_begin(flow);
    size_t shown = 0;

    for (; going && shown < flow->steps.count; shown++) {
        size_t index = flow->order[shown];

        runs[index] = (dry_run_t){command, context, false, 0};
        step(context, &flow->steps.at[index].shown);
        going = step_show(jm, flow, index, runs);
    }
    while (shown > 0)
        dry_run_finish(jm, &runs[flow->order[--shown]]);
    return error_status(going);
}

const char *jm_flow_remains(const jm_flow_t *flow)
{
    return flow->remains;
}
