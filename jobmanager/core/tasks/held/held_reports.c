#include "jobmanager/core/tasks/held/held_reports.h"
#include "common/files/digest.h"
#include "jobmanager/core/state/extras.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/tasks/dependencies.h"
#include "jobmanager/core/tasks/held/held_copies.h"
#include "jobmanager/core/tasks/held/held_losses.h"
#include "jobmanager/core/tasks/held/held_rows.h"
#include "jobmanager/core/tasks/held/lineage.h"
#include "jobmanager/core/tasks/outcome_rows.h"
#include "jobmanager/core/tasks/spans.h"

#include <string.h>

#define HOLDS_VALUE (1U << PB__STREAM__VALUE)
#define HOLDS_FILES (1U << PB__STREAM__FILES)

/* On one machine the copy is cheap, so nothing is held there for dependants that may never come. */
uint32_t held_streams_allowed(const core_t *core, const job_t *job, range_t tasks)
{
    /* A success removes the checkpoint, so a lost result would cost all of the work. */
    if (!job_may_repeat_tasks(job) || job->options->checkpoints)
        return 0;
    if (job->has_parents || held_uncopied(job, tasks.first))
        return HOLDS_VALUE | HOLDS_FILES;
    if (core->settings.personal)
        return job->options->temporary || job->extras->dependants.count ? HOLDS_FILES : 0;
    return HOLDS_FILES | (job->row.open ? HOLDS_VALUE : 0);
}

static const Pb__HeldResult *result_find(const Pb__Report *report, const job_t *job,
                                         const outcome_t *outcome, Pb__Stream stream)
{
    if (outcome->streams[stream].size == 0 || outcome->streams[stream].data)
        return NULL;
    for (size_t i = 0; i < report->n_held; i++) {
        const Pb__FileRef *file = report->held[i]->file;

        if (file->job == job->row.id && file->task == outcome->task &&
            file->attempt == outcome->attempt && file->stream == stream)
            return report->held[i];
    }
    return NULL;
}

static bool success_repeats(const job_t *job, const outcome_t *outcome, const Pb__Report *report)
{
    HELD_OF_TASK (held, job, outcome->task) {
        const held_row_t *row = &held->row;
        const Pb__HeldResult *result = result_find(report, job, outcome, row->stream);

        if (!held_is_copied(held) &&
            (!result || outcome->streams[row->stream].size != row->size ||
             memcmp(result->fingerprint.data, &row->fingerprint, DIGEST_SIZE) != 0))
            return false;
    }
    return true;
}

static void result_take(core_t *core, job_t *job, held_row_t row, const span_row_t *lease,
                        const Pb__HeldResult *result)
{
    row.state = HELD_AT_WORKER;
    row.made_by = lease->attempt;
    row.worker = lease->worker;
    memcpy(&row.digest, result->digest.data, DIGEST_SIZE);
    memcpy(&row.fingerprint, result->fingerprint.data, DIGEST_SIZE);
    held_record(core, row);
    copy_order_if_urgent(core, held_find(job, row.task, row.stream));
    copies_defer(core, job);
    copies_review_soon(core);
}

static held_row_t row_new(core_t *core, const job_t *job, const outcome_t *outcome,
                          Pb__Stream stream)
{
    held_row_t row = {
        .job = job->row.id,
        .task = outcome->task,
        .stream = stream,
        .attempt = outcome->attempt,
        .size = outcome->streams[stream].size,
        .depended_on = task_has_consumers(core, job, outcome->task),
        .unwanted = stream == PB__STREAM__FILES
                        ? job->options->temporary && !job->options->reuse
                        : ranges_contain(&job->extras->held.freed, outcome->task),
    };

    for (Pb__Stream s = 0; s < PB__STREAM__NOTE; s++)
        row.others |= s != stream && outcome->streams[s].size ? 1U << s : 0;
    return row;
}

static void results_restore(core_t *core, job_t *job, const span_row_t *lease,
                            const outcome_t *outcome, const Pb__Report *report)
{
    HELD_OF_TASK (held, job, outcome->task)
        if (!held_is_copied(held))
            result_take(core, job, held->row, lease,
                        result_find(report, job, outcome, held->row.stream));
}

success_t held_on_success(core_t *core, job_t *job, const span_row_t *lease,
                          const outcome_t *outcome, const Pb__Report *report)
{
    const held_t *lost = held_uncopied(job, outcome->task);
    bool repeats = lost && success_repeats(job, outcome, report);
    uint32_t losses = lost && lost->row.state != HELD_FAILED ? lost->row.losses : 0;

    if (repeats && lost->row.state == HELD_REMAKING) {
        results_restore(core, job, lease, outcome, report);
        return SUCCESS_RESTORES;
    }
    if (lost && !repeats && !lineage_redo(core, job, outcome->task)) {
        held_fail(core, job, *lease,
                  "running the task again gave another result than the one that was used");
        return SUCCESS_REFUSED;
    }

    const held_t *value = held_find(job, outcome->task, PB__STREAM__VALUE);

    if (value && value->hurried) /* it has been asked for after all */
        ranges_remove(&job_extras(job)->held.freed, outcome->task, outcome->task);
    held_remove_task(core, job, outcome->task);

    uint64_t size = 0;

    for (Pb__Stream s = PB__STREAM__VALUE; s <= PB__STREAM__FILES; s++) {
        const Pb__HeldResult *result = result_find(report, job, outcome, s);

        if (!result)
            continue;

        held_row_t row = row_new(core, job, outcome, s);

        row.losses = losses;
        result_take(core, job, row, lease, result);
        size += row.size;
    }
    if (size || (job->extras->held.latest_size && task_has_consumers(core, job, outcome->task)))
        job_extras(job)->held.latest_size = size;
    return SUCCESS_STANDS;
}

bool held_report_valid(const Pb__Report *report)
{
    for (size_t i = 0; i < report->n_held; i++)
        if (!report->held[i]->file || report->held[i]->digest.len != DIGEST_SIZE ||
            report->held[i]->fingerprint.len != DIGEST_SIZE)
            return false;
    return true;
}

/* By the name that the worker has for it. */
static held_t *held_at(core_t *core, const worker_t *worker, const Pb__FileRef *file)
{
    const job_t *job = job_find(core, file->job);
    held_t *held = job ? held_find(job, file->task, file->stream) : NULL;

    return held && held->row.worker == worker->row.id && held->row.made_by == file->attempt ? held
                                                                                            : NULL;
}

static void held_on_copied(core_t *core, held_t *held)
{
    held_row_t row = held->row;

    held_order(core, held, PB__HOLD__ACTION__RELEASE);
    if (held->hurried)
        dependants_wake(core, held->job);
    row.state = HELD_COPIED;
    held_record(core, row);
    if (!held_holder(core, held))
        held_on_missing(core, held);
    copies_review_soon(core);
}

void held_on_report(core_t *core, worker_t *worker, const Pb__Report *report)
{
    held_t *held;

    for (size_t i = 0; i < report->n_held; i++) {
        const Pb__FileRef *file = report->held[i]->file;

        /* A claim's outcome is reported again once it has its lease. */
        if (!held_at(core, worker, file) && !(file && worker_claims(worker, file->job, file->task)))
            hold_tell(core, worker, file, PB__HOLD__ACTION__DISCARD);
    }
    for (size_t i = 0; i < report->n_copied; i++)
        if ((held = held_at(core, worker, report->copied[i])) && !held_is_copied(held))
            held_on_copied(core, held);
    for (size_t i = 0; i < report->n_lost; i++)
        if ((held = held_at(core, worker, report->lost[i])))
            held_on_missing(core, held);
    worker->crowded = report->crowded;
    if (*report->paused || report->crowded)
        copies_review_soon(core);
}

/* One that the manager has no row for may be of an outcome that is still to be reported. A
 * speculative attempt has no lease, and a Hello ends it. */
static void listed_check(core_t *core, worker_t *worker, const Pb__FileRef *file)
{
    held_t *held = held_at(core, worker, file);
    job_t *job = job_find(core, file->job);

    if (held && held_is_copied(held))
        hold_tell(core, worker, file, PB__HOLD__ACTION__RELEASE);
    else if (held)
        held->ordered = PB__HOLD__ACTION__KEEP;
    else if (!job || !(lease_find(job, worker, file->attempt, &(range_t){file->task, file->task},
                                  &(span_row_t){0}) ||
                       worker_claims(worker, file->job, file->task)))
        hold_tell(core, worker, file, PB__HOLD__ACTION__DISCARD);
}

static held_t *unlisted_find(const worker_t *worker)
{
    held_t *held;

    LIST_FOREACH (held, &worker->held_results, in_worker)
        if (!held_is_copied(held) && held->ordered == PB__HOLD__ACTION__DISCARD)
            break;
    return held;
}

void held_on_hello(core_t *core, worker_t *worker, const Pb__Hello *hello)
{
    held_t *held;

    LIST_FOREACH (held, &worker->held_results, in_worker)
        held->ordered = PB__HOLD__ACTION__DISCARD;
    for (size_t i = 0; i < hello->n_results; i++)
        listed_check(core, worker, hello->results[i]);
    while ((held = unlisted_find(worker)))
        held_on_missing(core, held);
    copies_review_soon(core);
}

void held_on_cancel(core_t *core, job_t *job, range_t tasks)
{
    for (const held_t *held = held_from(job, tasks.first); held && held->row.task <= tasks.last;) {
        held_row_t row = held->row;

        if (!held_is_hidden(held) || row.shown || row.size <= CANCELLED_OUTPUT_LIMIT ||
            task_has_consumers(core, job, row.task)) {
            held = held_next(held);
            continue;
        }
        held_remove_task(core, job, row.task);

        span_row_t span = lineage_reopen(core, job, (range_t){row.task, row.task}, row.made_by);

        span.attempt = row.made_by;
        span.worker = row.worker;
        outcomes_explain(core, job, &span, PB__REASON__CANCELLED,
                         "its output was still on its way, and is dropped");
        held = held_from(job, row.task + 1);
    }
}

void held_on_freed(core_t *core, job_t *job, const ranges_t *tasks)
{
    for (size_t i = 0; i < tasks->count; i++) {
        range_t range = tasks->at[i];

        ranges_add(&job_extras(job)->held.freed, range.first, range.last);
        for (held_t *held = held_from(job, range.first); held && held->row.task <= range.last;
             held = held_next(held)) {
            held_row_t row = held->row;

            if (row.stream != PB__STREAM__VALUE || row.unwanted || held_is_copied(held))
                continue;
            row.unwanted = true;
            held_record(core, row);
        }
    }
    copies_review_soon(core);
}

void held_on_destroy(core_t *core, job_t *job)
{
    for (held_t *held = held_from(job, 1); held; held = held_next(held))
        if (!held_is_copied(held))
            held_order(core, held, PB__HOLD__ACTION__DISCARD);
    lineage_on_destroy(core, job);
}
