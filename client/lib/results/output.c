/* Each task's output in turn, as the task ends. While it waits it can look at what the workers of
 * running tasks have sent so far. */
#include "client/lib/connection/cluster.h"
#include "client/lib/results/reader.h"
#include "client/lib/results/task_output.h"
#include "common/base/clock.h"
#include "common/base/ranges.h"

#include <search.h>
#include <stdlib.h>

#define LIVE_INTERVAL (150 * MILLISECOND)

struct jm_output {
    task_output_t current;
    jm_reader_t *reader;
    const jm_task_t *tasks; /* the rest of the reader's batch */
    size_t count;
    int64_t look_at; /* with JM_INTERLEAVED: when the running tasks have their turn */

    void *unended; /* a tree of given_t */
    given_t ended; /* for a task that is given only once */

    uint64_t last_lines;
    ranges_t trimmed; /* the tasks that they apply to */
};

static bool follows(const jm_output_t *self)
{
    return (self->current.flags & (JM_LIVE | JM_SNAPSHOT)) == JM_LIVE;
}

jm_status_t jm_output_open(jm_t *jm, jm_job_t job, uint32_t first, uint32_t last, unsigned flags,
                           jm_output_t **output)
{
    jm_reader_t *reader;

    *output = NULL;
    if (flags & JM_SNAPSHOT)
        flags = (flags | JM_ENDED_ONLY) & ~(unsigned)JM_INTERLEAVED;
    flags &= flags & JM_AS_COMPLETED ? ~(unsigned)JM_LIVE : ~0U;
    flags |= flags & JM_INTERLEAVED ? JM_AS_COMPLETED | JM_LIVE : 0;
    if (jm_reader_open(jm, job, first, last, flags, &reader) != JM_OK)
        return error_status(false);
    *output = mem_zeroed(sizeof **output);
    **output = (jm_output_t){{jm, job, .flags = flags}, reader, .last_lines = ALL_LINES};
    ranges_add(&(*output)->trimmed, first, MIN(last, JOB_TASKS_LIMIT));
    return JM_OK;
}

jm_reader_t *output_reader(const jm_output_t *output)
{
    return output->reader;
}

static void given_clear(given_t *given)
{
    for (size_t i = 0; i < TEXT_STREAMS; i++)
        echo_free(&given->echoes[i]);
}

static void given_free(void *given)
{
    given_clear(given);
    free(given);
}

void jm_output_close(jm_output_t *output)
{
    if (!output)
        return;
    task_output_free(&output->current);
    jm_reader_close(output->reader);
    tdestroy(output->unended, given_free);
    given_clear(&output->ended);
    free(output->trimmed.at);
    free(output);
}

void jm_output_only_attempt(jm_output_t *output, uint32_t attempt)
{
    output->current.only_attempt = attempt;
    reader_add_flags(output->reader, attempt ? JM_EVERY_ATTEMPT : 0);
}

/* All that a task writes after this moment is wanted. */
static bool begun_tasks_find(jm_output_t *self, range_t within)
{
    const jm_task_t *tasks;
    jm_reader_t *reader;
    bool read =
        jm_reader_open(self->current.jm, self->current.job, within.first, within.last,
                       JM_SNAPSHOT | JM_ENDED_ONLY | JM_LIVE | JM_RAN_ONLY | JM_EVERY_ATTEMPT,
                       &reader) == JM_OK;

    self->trimmed.count = 0;
    for (size_t count = 1; read && count > 0;) {
        read = jm_reader_next(reader, JM_FOREVER, &tasks, &count) == JM_OK;
        for (size_t i = 0; read && i < count; i++)
            ranges_add(&self->trimmed, tasks[i].task, tasks[i].task);
    }
    jm_reader_close(reader);
    return read;
}

jm_status_t jm_output_last_lines(jm_output_t *output, uint64_t count)
{
    range_t within = output->trimmed.count ? output->trimmed.at[0] : (range_t){0};

    output->last_lines = count;
    within.last = within.last == JOB_TASKS_LIMIT ? JM_ALL_TASKS : within.last;
    return error_status(!follows(output) || !within.first || begun_tasks_find(output, within));
}

static int given_order(const void *one, const void *other)
{
    uint32_t first = *(const uint32_t *)one, second = *(const uint32_t *)other;

    return (first > second) - (first < second);
}

static void task_begin(jm_output_t *self, const jm_task_t *task)
{
    given_t **found = self->unended ? tfind(&task->task, &self->unended, given_order) : NULL;
    given_t *given = found ? *found : NULL;
    unsigned flags = self->current.flags;
    bool trims =
        self->last_lines != ALL_LINES && !given && ranges_contain(&self->trimmed, task->task);

    if (task_has_ended(task) || !follows(self)) {
        given_clear(&self->ended);
        if (given) {
            self->ended = *given;
            tdelete(given, &self->unended, given_order);
            free(given);
        }
        self->ended.ended_through = found ? self->ended.ended_through : 0;
        given = &self->ended;
    } else if (!given) {
        given = mem_copy(&(given_t){.task = task->task}, sizeof *given);
        tsearch(given, &self->unended, given_order);
    }
    task_output_begin(&self->current, task, given,
                      flags & JM_EVERY_ATTEMPT ||
                          (flags & JM_RESUMED && reader_job_checkpoints(self->reader)),
                      trims ? self->last_lines : ALL_LINES);
}

static bool unended_take(jm_output_t *self)
{
    if (!reader_unended(self->reader, &self->tasks, &self->count))
        return false;
    self->look_at = 0;
    return true;
}

/* `asked`: the manager was asked already in this call, so its deadline counts. */
static step_t batch_fetch(jm_output_t *self, int64_t deadline, bool asked, jm_output_event_t *event)
{
    int64_t now = clock_steady();

    if (asked && now >= deadline) {
        fault_record(error_fault(), FAULT_TIMEOUT, "job %ju has given no output in time",
                     (uintmax_t)self->current.job);
        return STEP_FAILED;
    }
    /* Tasks that keep ending must not hide those that run. */
    self->look_at = self->look_at ?: now + LIVE_INTERVAL;
    if (self->current.flags & JM_INTERLEAVED && now >= self->look_at && unended_take(self))
        return STEP_QUIET;
    if (reader_next(self->reader, follows(self) ? MIN(deadline, now + LIVE_INTERVAL) : deadline,
                    &self->tasks, &self->count)) {
        *event = (jm_output_event_t){.kind = JM_OUTPUT_END};
        return self->count ? STEP_QUIET : STEP_EVENT;
    }
    if (!follows(self) || !error_is(FAULT_TIMEOUT))
        return STEP_FAILED;
    unended_take(self);
    return STEP_QUIET;
}

jm_status_t jm_output_next(jm_output_t *output, double timeout, jm_output_event_t *event)
{
    int64_t deadline = deadline_after(timeout);
    step_t step = STEP_QUIET;
    bool asked = false;

    while (step == STEP_QUIET) {
        if (output->current.task) {
            step = task_output_step(&output->current, deadline, event);
        } else if (output->count) {
            task_begin(output, output->tasks++);
            output->count--;
        } else {
            step = batch_fetch(output, deadline, asked, event);
            asked = true;
        }
    }
    return error_status(step == STEP_EVENT);
}

bool jm_output_ready(const jm_output_t *output)
{
    return output->current.task ? task_output_is_ready(&output->current)
                                : output->count > 0 && task_has_ended(output->tasks);
}

const jm_progress_t *jm_output_progress(const jm_output_t *output)
{
    return jm_reader_progress(output->reader);
}
