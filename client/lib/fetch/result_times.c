/* The clocks of the worker, the manager, this machine and its file server may all differ. Times are
 * brought to the one that stamps files in the target, since make compares them with those. */
#include "client/lib/fetch/delivery.h"
#include "client/lib/submit/feed_times.h"
#include "common/base/clock.h"
#include "common/base/fs.h"

#define NANOSECONDS_IN(microseconds) ((int64_t)(microseconds) * (NANOSECONDS / SECOND))

/* How far a file's stamp may lag behind its own machine's clock. */
#define TICK NANOSECONDS_IN(10 * MILLISECOND)

/* How much too late a task's start, and too early its end, may seem, through messages' delays. */
#define START_DOUBT NANOSECONDS_IN(500 * MILLISECOND)
#define END_DOUBT NANOSECONDS_IN(2 * SECOND)

static int64_t target_clock_lead(fetch_t *fetch)
{
    part_t probe = PART_NONE;
    struct timespec tick;
    struct stat status;

    clock_gettime(CLOCK_REALTIME_COARSE, &tick);

    int64_t before = fs_nanoseconds(tick);
    bool made = part_make_file(&fetch->parts, "", &probe) && fstat(probe.fd, &status) == 0;
    int64_t after = NANOSECONDS_IN(clock_wall() + 1);
    int64_t stamp = made ? fs_nanoseconds(status.st_mtim) : after;

    part_discard(&fetch->parts, &probe);
    return stamp < before || stamp > after ? stamp - before : 0;
}

/* Without the submitter's reading of its clock, the manager's is taken to agree. */
void result_times_calibrate(fetch_t *fetch, const Pb__JobInfo *job)
{
    fetch->lead_over_client = target_clock_lead(fetch);
    fetch->submitted =
        NANOSECONDS_IN(job->spec->attached_at ?: job->submitted_at) + fetch->lead_over_client;
    fetch->lead_over_manager = fetch->submitted - NANOSECONDS_IN(job->submitted_at);
}

int64_t result_times_task_submitted(const fetch_t *fetch, const delivery_t *delivery)
{
    int64_t sent = feed_times_find(fetch->jm, fetch->job, delivery->task);

    return sent ? NANOSECONDS_IN(sent) + fetch->lead_over_client : fetch->submitted;
}

/* The least that brings the times from `first` to `last` into the task's run. */
static int64_t shift_into_run(const fetch_t *fetch, const jm_task_t *task, int64_t lead,
                              int64_t first, int64_t last)
{
    int64_t now = NANOSECONDS_IN(clock_wall()) + fetch->lead_over_client, shift = 0;
    int64_t started = (int64_t)(task->started * NANOSECONDS) + lead;
    int64_t ended = (int64_t)(task->ended * NANOSECONDS) + lead;

    if (first < started - START_DOUBT || first < fetch->submitted - TICK)
        shift = MAX(started, fetch->submitted) - first;
    else if (last > ended + END_DOUBT)
        shift = MAX(ended - last, fetch->submitted - first);
    return MIN(shift, now - last);
}

/* A slow submit looks like a manager whose clock is ahead, so times are left alone if they fit
 * clocks that agree. */
static int64_t shift_choose(const fetch_t *fetch, const jm_task_t *task, int64_t first,
                            int64_t last)
{
    return shift_into_run(fetch, task, 0, first, last)
               ? shift_into_run(fetch, task, fetch->lead_over_manager, first, last)
               : 0;
}

/* All move by the same amount, so they keep their order. A time that the task chose stays. */
void result_times_correct(const fetch_t *fetch, const jm_task_t *task, delivery_t *delivery)
{
    result_file_t *end = delivery->files + delivery->count;
    int64_t first = INT64_MAX, last = 0;

    for (result_file_t *each = delivery->files; each < end; each++) {
        each->clocked &= each->modified > 0 && each->modified < INT64_MAX / 2;
        first = each->clocked ? MIN(first, each->modified) : first;
        last = each->clocked ? MAX(last, each->modified) : last;
    }

    int64_t shift = last ? shift_choose(fetch, task, first, last) : 0;

    for (result_file_t *each = delivery->files; each < end; each++)
        each->modified += each->clocked ? shift : 0;
}
