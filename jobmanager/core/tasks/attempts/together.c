/* For tasks that run together, a success stands only once all have succeeded, and if one is lost
 * all start again. The others fail of such a loss long before the manager knows of it, so a failure
 * stands only once every member has been accounted for. */
#include "jobmanager/core/tasks/attempts/together.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/tasks/attempts/blame.h"
#include "jobmanager/core/tasks/job_stop.h"
#include "jobmanager/core/tasks/spans.h"

void together_on_pass(core_t *core, job_t *job, span_row_t part)
{
    /* While the job goes on, one success cannot stand apart from the others. */
    if (part.state == SPAN_CANCELLING) {
        (job->row.stop ? tasks_succeed : tasks_cancel)(core, job, part);
        return;
    }
    part.state = SPAN_GATHERED;
    span_put(core, job, part);
}

static void members_change(core_t *core, job_t *job, span_state_t state,
                           void change(core_t *, job_t *, span_row_t))
{
    span_row_t part;

    for (range_t all = {1, job->row.total}; span_next_part(job, &all, &part);)
        if (part.state == state)
            change(core, job, part);
}

void together_on_loss(core_t *core, job_t *job)
{
    if (job->extras->doubted && !job->options->at_most_once)
        members_change(core, job, SPAN_DOUBTED, tasks_requeue);
}

static void member_requeue(core_t *core, job_t *job, span_row_t part)
{
    span_next_attempt(&part);
    tasks_requeue(core, job, part);
}

void together_review(core_t *core, job_t *job)
{
    if (job->extras->doubted && (job->leased == 0 || job->options->at_most_once))
        members_change(core, job, SPAN_DOUBTED, failure_settle);

    job_row_t row = job->row;
    bool broken =
        job->requeued > 0 && job->leased - job->extras->recalled + job->extras->gathered > 0;

    if (row.stop || row.open || row.staged)
        return;
    if (row.total == 1 && row.cursor == 1 && !row.cloned) {
        row.cloned = true;
        row.total = job->options->together_min;
        job_record(core, job, row);
    } else if (row.failed + row.cancelled > 0 && job_ended_tasks(job) < row.total) {
        job_stop(core, job, row.failed ? STOP_MEMBER : STOP_CANCELLED);
    } else if (broken && job->options->at_most_once) {
        job_stop(core, job, STOP_MEMBER);
    } else if (job->extras->doubted) {
        members_change(core, job, SPAN_LEASED, lease_recall);
    } else if (broken) {
        members_change(core, job, SPAN_LEASED, lease_recall);
        members_change(core, job, SPAN_GATHERED, member_requeue);
    } else if (job->extras->gathered > 0 && job->extras->gathered == row.total) {
        members_change(core, job, SPAN_GATHERED, tasks_succeed);
    }
}
