/* A user at the limit submits nothing and starts no task, and loses nothing. The tasks that are
 * running may go some way past it, since a result that waits for room keeps its slot from others.
 */
#include "jobmanager/core/tasks/quotas.h"
#include "common/base/units.h"
#include "jobmanager/core/state/apply.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/state/user_disk.h"

#define RESULTS_MARGIN 4             /* one part in so many */
#define REFUSAL_COUNTS (10 * SECOND) /* a worker asks again well within this */
#define ADVICE "remove old jobs with 'jm destroy', or ask the admin for a larger user_disk"

static char *use_text(core_t *core, const user_t *user)
{
    return arena_format(outbox_arena(core), "it holds %s of theirs, and allows %s",
                        units_size(user_disk_used(user)).text, units_size(user->disk.limit).text);
}

char *quota_text(core_t *core, const user_t *user)
{
    return arena_format(
        outbox_arena(core), "%s %s disk quota on the manager (%s): " ADVICE, user->row.name,
        user_disk_used(user) < user->disk.limit ? "has a task whose results do not fit in their"
                                                : "has reached their",
        use_text(core, user));
}

static void user_set_full(core_t *core, user_t *user, bool full)
{
    job_t probe = {.owner = user->row.id};

    user->disk.full = full;
    for (job_t *job = RB_NFIND(job_keys, &core->job_keys, &probe); job && job->user == user;
         job = RB_NEXT(job_keys, &core->job_keys, job))
        if (!job->row.ended_at) {
            job_changed(core, job);
            wake_scheduler(core, (wakeup_t){.reason = WAKE_ORDER});
        }
    if (full) {
        outbox_notice(core, false, "%s", quota_text(core, user));
        outbox_raise(core, EVENT_QUOTA_REACHED, user);
    }
}

void quotas_review(core_t *core)
{
    if (core->now.steady < core->quotas_review_at)
        return;
    core->quotas_review_at = NEVER;
    for (size_t i = 0; i < core->users.count; i++) {
        user_t *user = core->users.at[i];

        if (user_disk_is_full(core, user) != user->disk.full)
            user_set_full(core, user, !user->disk.full);
        if (user->disk.refused_until > core->now.steady)
            core->quotas_review_at = MIN(core->quotas_review_at, user->disk.refused_until);
    }
}

uint64_t quota_room(const user_t *user, bool for_result)
{
    uint64_t limit = user->disk.limit, most = limit + (for_result ? limit / RESULTS_MARGIN : 0);

    return limit ? most - MIN(most, user_disk_used(user)) : UINT64_MAX;
}

void quota_on_stored(core_t *core, user_t *user, job_t *job, int64_t change)
{
    if (job)
        job->file_bytes = bytes_changed(job->file_bytes, change);
    if (job && change > 0 && job->row.id == user->disk.refused_job)
        user->disk.refused_until = 0;
    user_disk_change(core, user, 0, change);
}

char *quota_on_refused(core_t *core, user_t *user, const job_t *of_task, uint64_t size)
{
    if (of_task) {
        user->disk.refused_job = of_task->row.id;
        user->disk.refused_until = core->now.steady + REFUSAL_COUNTS;
        core->quotas_review_at = 0;
    }
    return arena_format(outbox_arena(core),
                        "%s more would pass the disk quota of %s on the manager (%s): " ADVICE,
                        units_size(size).text, user->row.name, use_text(core, user));
}

void quota_on_measured(core_t *core, user_t *user, const folder_use_t *folders, size_t count)
{
    uint64_t total = 0;

    for (const folder_use_t *use = folders; use < folders + count; use++) {
        job_t *job = job_keyed(core, user->row.id, &use->folder.key);

        if (job)
            job->file_bytes = use->bytes;
        total += use->charged;
    }
    user_disk_change(core, user, 0, (int64_t)(total - user->disk.files));
}
