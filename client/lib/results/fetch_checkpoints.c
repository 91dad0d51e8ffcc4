/* Brings home the checkpoints of tasks that have no result files to give. */
#include "client/lib/results/fetch_checkpoints.h"

#include "client/lib/connection/channel.h"
#include "client/lib/connection/cluster.h"
#include "common/base/clock.h"
#include "common/base/units.h"

#define TRIES 5

typedef struct {
    jm_t *jm;
    jm_job_t job;
    jm_fetcher_t *fetcher;
    uint32_t count, task;
    uint64_t oldest; /* when it was saved */
} fetching_t;

static const Pb__Checkpoints *page_read(const fetching_t *self, call_t *call, jm_range_t range)
{
    Pb__ReadCheckpoints *read = CALL_BEGIN(call, READ_CHECKPOINTS);

    read->job = self->job;
    read->first = range.first;
    read->last = range.last;
    return CALL_RUN(self->jm, call, CHECKPOINTS);
}

/* Whether the task has another by now. It leaves the error as it is. */
static bool checkpoint_renew(const fetching_t *self, Pb__Checkpoint *checkpoint)
{
    error_state_t error = *error_state();
    call_t call = {0};
    const Pb__Checkpoints *page =
        page_read(self, &call, (jm_range_t){checkpoint->task, checkpoint->task});
    const Pb__Checkpoint *now = page && page->n_list ? page->list[0] : NULL;
    bool renewed =
        now && (now->attempt != checkpoint->attempt || now->stream != checkpoint->stream);

    if (renewed)
        *checkpoint = *now;
    call_clear(&call);
    *error_state() = error;
    return renewed;
}

/* One that is replaced twice while it travels is gone, and one that is damaged makes way. */
static bool checkpoint_fetch(fetching_t *self, Pb__Checkpoint checkpoint)
{
    for (int tries = 1; !fetcher_add_checkpoint(self->fetcher, &checkpoint); tries++) {
        if (tries == TRIES || !cluster_go_on(self->jm) || !checkpoint_renew(self, &checkpoint))
            return false;
        cluster_notice(self->jm, "%s", jm_error());
    }
    self->oldest = self->count++ ? MIN(self->oldest, checkpoint.saved_at) : checkpoint.saved_at;
    self->task = checkpoint.task;
    return true;
}

static void fetching_report(const fetching_t *self)
{
    units_text_t age = units_duration(MAX(clock_wall() - (int64_t)self->oldest, 0));

    if (self->count == 1)
        cluster_notice(self->jm, "task %u gives its checkpoint, saved %s ago", self->task,
                       age.text);
    else if (self->count > 1)
        cluster_notice(self->jm, "%u tasks give their checkpoints, the oldest saved %s ago",
                       self->count, age.text);
}

bool checkpoints_fetch(jm_t *jm, jm_job_t job, jm_range_t range, const ranges_t *left_out,
                       jm_fetcher_t *fetcher)
{
    fetching_t self = {jm, job, .fetcher = fetcher};
    call_t call = {0};
    bool going = true;

    for (bool more = true; going && more;) {
        const Pb__Checkpoints *page = page_read(&self, &call, range);

        going = page != NULL;
        more = going && page->n_list == CHECKPOINTS_PAGE;
        for (size_t i = 0; going && i < page->n_list; i++) {
            const Pb__Checkpoint *checkpoint = page->list[i];

            range.first = checkpoint->task + 1;
            going = !checkpoint->size || ranges_contain(left_out, checkpoint->task) ||
                    checkpoint_fetch(&self, *checkpoint);
        }
    }
    call_clear(&call);
    fetching_report(&self);
    return going;
}
