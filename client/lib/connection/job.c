#include "client/lib/connection/job.h"

#include "client/lib/connection/call_window.h"
#include "common/base/clock.h"
#include "common/base/limits.h"
#include "common/base/ranges.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const Pb__JobInfo *job_describe(jm_t *jm, call_t *call, jm_job_t job, bool details)
{
    Pb__Describe *describe = CALL_BEGIN(call, DESCRIBE);

    describe->job = job;
    describe->details = details;
    describe->reuse_from = details;
    describe->spec = true;
    return CALL_RUN(jm, call, JOB);
}

jm_progress_t job_progress(const Pb__JobInfo *info)
{
    jm_progress_t progress = {
        .state = (jm_job_state_t)info->state,
        .ended = info->ended,
        .total = info->total,
        .waiting = info->waiting,
        .running = info->running,
        .succeeded = info->succeeded,
        .failed = info->failed,
        .cancelled = info->cancelled,
        .skipped = info->skipped,
        .reused = info->reused,
        .task_time = (double)info->task_time / SECOND,
        .time_left = (double)info->time_left / SECOND,
    };

    stpncpy(progress.warning, info->warning, sizeof progress.warning - 1);
    return progress;
}

static int worker_compare(const void *one, const void *other)
{
    uint32_t first = (*(Pb__WorkerName *const *)one)->id;
    uint32_t second = (*(Pb__WorkerName *const *)other)->id;

    return (first > second) - (first < second);
}

static const char *worker_name(const Pb__Results *page, uint32_t id)
{
    const Pb__WorkerName *key = &(Pb__WorkerName){.id = id};
    Pb__WorkerName **found = page->n_workers ? bsearch(&key, page->workers, page->n_workers,
                                                       sizeof *page->workers, worker_compare)
                                             : NULL;

    return found ? (*found)->name : "";
}

jm_task_t job_task_from_outcome(const Pb__Results *page, const outcome_t *outcome)
{
    jm_task_t task = {
        .task = outcome->task,
        .attempts = outcome->attempt,
        .state = outcome->reason == PB__REASON__SUCCEEDED   ? JM_TASK_SUCCEEDED
                 : outcome->reason == PB__REASON__CANCELLED ? JM_TASK_CANCELLED
                 : outcome->reason == PB__REASON__SKIPPED   ? JM_TASK_SKIPPED
                                                            : JM_TASK_FAILED,
        .reason = (jm_reason_t)outcome->reason,
        .code = (int)outcome->code,
        .raised_memory = outcome->raised_memory,
        .worker = worker_name(page, outcome->worker),
        .ended = (double)outcome->ended / SECOND,
        .cpu_time = (double)outcome->cpu_time / SECOND,
        .peak_memory = outcome->peak_memory,
    };

    if (outcome->attempt && outcome->ended > outcome->duration)
        task.started = (double)(outcome->ended - outcome->duration) / SECOND;
    for (size_t i = 0; i < JM_STREAM_COUNT; i++)
        task.streams[i] = (jm_bytes_t){outcome->streams[i].data, outcome->streams[i].size};
    return task;
}

static int underway_compare(const void *one, const void *other)
{
    uint32_t first = (*(Pb__Underway *const *)one)->first;
    uint32_t second = (*(Pb__Underway *const *)other)->first;

    return (first > second) - (first < second);
}

const Pb__Results *job_results_check(const Pb__Results *page)
{
    ranges_t covered;

    if (!page)
        return NULL;
    if (!ranges_from_wire(page->covered, &covered) ||
        (page->outcomes && !outcomes_valid(page->outcomes))) {
        fault_record(error_fault(), FAULT_MANAGER, "the manager sent malformed results");
        return NULL;
    }
    if (page->n_workers)
        qsort(page->workers, page->n_workers, sizeof *page->workers, worker_compare);
    if (page->n_underway)
        qsort(page->underway, page->n_underway, sizeof *page->underway, underway_compare);
    return page;
}

bool job_only_notifies(const Pb__JobOptions *options)
{
    return options && options->n_after_end == 1 &&
           strncmp(options->name, JM_NOTIFIER_PREFIX, strlen(JM_NOTIFIER_PREFIX)) == 0;
}

/* What `jm submit --notify` adds comes after the job that people mean by "last". */
static jm_job_t job_meant_by_last(const Pb__JobInfo *info)
{
    return job_only_notifies(info->options) ? info->options->after_end[0] : info->id;
}

jm_status_t jm_find(jm_t *jm, const char *text, jm_job_t *job)
{
    if (!text[strspn(text, "0123456789")]) {
        errno = 0;
        *job = strtoull(text, NULL, 10);
        return error_status((*job && !errno) ||
                            error_set(FAULT_INPUT, "there is no job '%s'", text));
    }

    call_t call = {0};
    Pb__Describe *describe = CALL_BEGIN(&call, DESCRIBE);

    describe->name = (char *)text;

    const Pb__JobInfo *info = CALL_RUN(jm, &call, JOB);

    *job = !info ? 0 : strcmp(text, "last") == 0 ? job_meant_by_last(info) : info->id;
    call_clear(&call);
    return error_status(*job);
}

jm_status_t jm_wait(jm_t *jm, jm_job_t job, double timeout, jm_progress_t *progress)
{
    int64_t deadline = deadline_after(timeout);
    channel_t *channel = channel_take(jm);
    const Pb__JobInfo *info = NULL;
    call_t call = {0};

    while (channel) {
        Pb__Describe *describe = CALL_BEGIN(&call, DESCRIBE);

        describe->job = job;
        describe->wait = deadline_wait(deadline);
        channel_send(channel, &call);
        info = channel_next(channel, PB__MESSAGE__BODY_JOB, deadline);
        if (info && progress)
            *progress = job_progress(info);
        if (!info || info->ended || clock_steady() >= deadline)
            break;
    }

    bool ended = info && (info->ended || error_set(FAULT_TIMEOUT, "job %ju has not ended in time",
                                                   (uintmax_t)job));

    channel_give_back(&channel);
    call_clear(&call);
    return error_status(ended);
}

static bool control_prepare(const jm_t *jm, jm_action_t action)
{
    return (action != JM_RELEASE && action != JM_RETRY) || cluster_wake(jm);
}

static Pb__Message__BodyCase control_answer(Pb__Control__Action action)
{
    return action == PB__CONTROL__ACTION__DESTROY ? PB__MESSAGE__BODY_DONE : PB__MESSAGE__BODY_JOB;
}

static Pb__Control *control_begin(call_t *call, jm_job_t job, Pb__Control__Action action)
{
    Pb__Control *control = CALL_BEGIN(call, CONTROL);

    control->job = job;
    control->action = action;
    return control;
}

/* It points into the answer, which may be NULL. */
static ranges_t control_affected(Pb__Control__Action action, const void *answer)
{
    ranges_t affected = {0};

    if (answer && control_answer(action) == PB__MESSAGE__BODY_JOB)
        ranges_from_wire(((const Pb__JobInfo *)answer)->affected, &affected);
    return affected;
}

/* `affected` points into the call. `tasks` may be NULL. */
static bool control_run(jm_t *jm, call_t *call, jm_job_t job, Pb__Control__Action action,
                        const jm_range_t *tasks, ranges_t *affected)
{
    Pb__Control *control = control_begin(call, job, action);

    *affected = (ranges_t){0};
    if (tasks) {
        range_t range = {tasks->first, MIN(tasks->last, JOB_TASKS_LIMIT)};

        if (range.first == 0 || range.first > range.last)
            return error_set(FAULT_INPUT, "there are no tasks %u to %u", tasks->first, tasks->last);
        control->tasks = WIRE_NEW(&call->arena, ranges);
        control->tasks->n_bounds = 2;
        control->tasks->bounds = arena_copy(&call->arena, &range, sizeof range);
    }

    const void *answer = call_run(jm, call, control_answer(action), DEADLINE_PLAIN);

    *affected = control_affected(action, answer);
    return answer;
}

jm_status_t jm_control(jm_t *jm, jm_job_t job, jm_action_t action, uint32_t *affected)
{
    ranges_t tasks = {0};
    call_t call = {0};
    bool done = control_prepare(jm, action) &&
                control_run(jm, &call, job, (Pb__Control__Action)action, NULL, &tasks);

    if (affected)
        *affected = (uint32_t)ranges_size(&tasks);
    call_clear(&call);
    return error_status(done);
}

static int newer_first(const void *one, const void *other)
{
    jm_job_t first = **(const jm_job_t *const *)one, second = **(const jm_job_t *const *)other;

    return (first < second) - (first > second);
}

/* To free(). A job waits only for older ones, which must not end or go before it. */
static const jm_job_t **control_order(const jm_job_t *jobs, size_t count, jm_action_t action)
{
    const jm_job_t **order = mem_zeroed(count * sizeof *order);

    for (size_t i = 0; i < count; i++)
        order[i] = &jobs[i];
    if (count && (action == JM_CANCEL || action == JM_DESTROY))
        qsort(order, count, sizeof *order, newer_first);
    return order;
}

jm_status_t jm_control_each(jm_t *jm, const jm_job_t *jobs, size_t count, jm_action_t action,
                            jm_controlled_t *visit, void *context)
{
    Pb__Control__Action sent = (Pb__Control__Action)action;
    const jm_job_t **order = control_order(jobs, count, action);
    error_state_t refusal = {0};
    call_window_t window;
    bool going = call_window_open(&window, jm) && control_prepare(jm, action);

    while (going && window.taken < count) {
        while (window.sent < count && !call_window_is_full(&window)) {
            control_begin(call_window_next(&window), *order[window.sent], sent);
            call_window_send(&window);
        }

        size_t oldest = window.taken;
        const void *answer = call_window_take(&window, control_answer(sent));
        ranges_t affected = control_affected(sent, answer);

        going = window.taken > oldest;
        if (!answer && !refusal.fault.kind)
            refusal = *error_state();
        if (going && visit)
            visit(context, (size_t)(order[oldest] - jobs), error_status(answer),
                  (uint32_t)ranges_size(&affected));
    }
    call_window_close(&window);
    free(order);
    if (going && refusal.fault.kind)
        *error_state() = refusal;
    return error_status(going && !refusal.fault.kind);
}

jm_status_t jm_control_all(jm_t *jm, const jm_job_t *jobs, size_t count, jm_action_t action)
{
    return jm_control_each(jm, jobs, count, action, NULL, NULL);
}

jm_status_t jm_cancel_tasks(jm_t *jm, jm_job_t job, uint32_t first, uint32_t last)
{
    ranges_t affected;
    call_t call = {0};
    bool done = control_run(jm, &call, job, PB__CONTROL__ACTION__CANCEL, &(jm_range_t){first, last},
                            &affected);

    call_clear(&call);
    return error_status(done);
}

jm_status_t jm_withdraw(jm_t *jm, jm_job_t job, uint32_t first, uint32_t last,
                        jm_range_t **withdrawn, size_t *count)
{
    ranges_t affected;
    call_t call = {0};
    bool done = control_run(jm, &call, job, PB__CONTROL__ACTION__WITHDRAW,
                            &(jm_range_t){first, last}, &affected);

    *count = affected.count;
    *withdrawn =
        affected.count ? mem_copy(affected.at, affected.count * sizeof *affected.at) : NULL;
    call_clear(&call);
    return error_status(done);
}
