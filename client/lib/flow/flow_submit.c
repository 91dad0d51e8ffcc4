/* A flow's steps become jobs: all of them, or none. */
#include "client/lib/connection/cluster.h"
#include "client/lib/flow/flow.h"
#include "client/lib/submit/dry_run.h"

#include <inttypes.h>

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

/* A step that waits for nothing is held until the last is on disk. */
static bool step_submit(jm_t *jm, flow_t *flow, step_t *step)
{
    if (!step->waits.count && jm_spec_set(step->spec, "hold", "true") != JM_OK)
        return false;
    for (size_t i = 0; i < step->waits.count; i++) {
        const wait_t *wait = &step->waits.at[i];

        if (!wait_set(flow, step->spec, wait, flow->steps.at[wait->step].shown.job))
            return false;
    }
    return cluster_go_on(jm) && jm_submit(jm, step->spec, &step->shown.job) == JM_OK;
}

static void steps_remove(jm_t *jm, flow_t *flow, size_t count)
{
    error_state_t before = *error_state();

    cluster_defer_interrupts(true);
    while (count > 0 &&
           jm_control(jm, queued_step(flow, count - 1)->shown.job, JM_DESTROY, NULL) == JM_OK)
        queued_step(flow, --count)->shown.job = 0;
    cluster_defer_interrupts(false);
    flow->remains = count == 0 ? "nothing is submitted"
                               : arena_format(&flow->arena,
                                              "no step has run, but some are still held: 'jm flow "
                                              "cancel %s' ends them",
                                              flow->group);
    *error_state() = before;
}

static bool steps_submit(jm_t *jm, flow_t *flow)
{
    if (!steps_begin(flow))
        return false;
    for (size_t i = 0; i < flow->steps.count; i++) {
        step_t *step = queued_step(flow, i);

        if (!step_submit(jm, flow, step)) {
            steps_remove(jm, flow, i);
            return error_prefix("%s: step '%s'", flow->path, step->shown.name);
        }
    }
    return true;
}

static bool steps_release(jm_t *jm, flow_t *flow)
{
    for (size_t i = 0; i < flow->steps.count; i++) {
        const step_t *step = queued_step(flow, i);

        if (!step->waits.count && !step->shown.outline.held &&
            jm_control(jm, step->shown.job, JM_RELEASE, NULL) != JM_OK)
            return error_set(FAULT_MANAGER,
                             "%s. The flow is submitted, and 'jm flow retry %s' starts the rest",
                             jm_error(), flow->group);
    }
    return true;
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
