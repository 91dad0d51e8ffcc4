/* Cuts a job short, and makes its workers forget it. */
#include "jobmanager/core/tasks/job_stop.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/state/wakeups.h"
#include "jobmanager/core/tasks/attempts/blame.h"
#include "jobmanager/core/tasks/attempts/speculative.h"
#include "jobmanager/core/tasks/early/endings.h"
#include "jobmanager/core/tasks/spans.h"

void job_stop(core_t *core, job_t *job, stop_t why)
{
    job_row_t row = job->row;

    if (row.stop || row.ended_at)
        return;
    row.stop = row.staged ? STOP_UNSEALED : why;
    row.cut_off |= row.open;
    row.open = row.staged = false;
    row.held &= why == STOP_FEEDER;
    job_record(core, job, row);
    blame_close(core, job);
    tasks_cancel_range(core, job, (range_t){1, row.total}, true, NULL);
}

void job_drop_from_workers(core_t *core, job_t *job)
{
    job_worker_t *job_worker;

    speculative_attempts_forget(core, job);
    RB_FOREACH (job_worker, job_worker_tree, &job->job_workers) {
        worker_t *worker = job_worker->worker;

        if (job_worker->known && job->row.ended_at) {
            ending_add(core, job, worker);
        } else if (worker->peer && job_worker->known) {
            outbox_tell(core, worker, PB__MESSAGE__BODY_DROP)->message->drop->job = job->row.id;
            worker->dying += job->plain ? 0 : job_worker->held * job->needs->cpus;
            wake_scheduler(core, (wakeup_t){.reason = WAKE_WORKER_CHANGED, .worker = worker});
        }
        job_worker->has_spec = job_worker->known = false;
    }
}
