#include "jobmanager/core/tasks/sources/link_speed.h"

#include <math.h>

#define WORTH_LEARNING (256 * KIB) /* a smaller file tells more of the latency */
#define ENOUGH_LEARNT (2 * MIB)
#define REMEMBERED (15.0 / 16)

/* Bytes a microsecond. A needless wait costs little and a needless transfer much, so until a speed
 * is learnt a link counts as slow, but only for so long. */
#define SLOW_LINK 12.5
#define USUAL_LINK 125.0
#define BENEFIT_OF_DOUBT (5 * SECOND)

/* Fetches that overlap share a port, so each moment of a worker's counts once. */
void link_speed_learn(core_t *core, const copy_t *copy)
{
    struct link_speed *learnt = &core->sources->link_speed;
    int64_t now = sources_now(core);

    if (copy->file->size < WORTH_LEARNING)
        return;
    learnt->bytes = learnt->bytes * REMEMBERED + (double)copy->file->size;
    learnt->time =
        learnt->time * REMEMBERED + (double)(now - MAX(copy->began_at, copy->node->fetched_at));
    copy->node->fetched_at = now;
}

int64_t transfer_time(const core_t *core, uint64_t bytes)
{
    const struct link_speed *learnt = &core->sources->link_speed;
    double size = (double)bytes;

    if (learnt->bytes >= ENOUGH_LEARNT)
        return (int64_t)fmin(size * learnt->time / learnt->bytes, DAY);
    return (int64_t)fmax(size / USUAL_LINK, fmin(size / SLOW_LINK, BENEFIT_OF_DOUBT));
}
