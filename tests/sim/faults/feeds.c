/* A job whose tasks come from the tasks of the next one. Each item arrives once, however often its
 * sender runs, and the job is whole exactly when its feeder succeeds. An item is its own number. */
#include "tests/sim/faults/scenario.h"

#include <string.h>

void feeds_draw(plan_t *plan)
{
    plan_t *before = plan->number ? plan - 1 : NULL;

    if (before && before->feeder) {
        plan->fed = before;
        plan->person = before->person;
    } else if (plan->number + 1 < scenario.plan_count && plan->number + 1 != scenario.first_late &&
               !one_in(3)) {
        plan->feeder = plan + 1;
        plan->feed = FEED_OPEN;
        plan->abandoned = false;
    }
}

/* The feeder's tasks take the items in turn. Each is a list of its own. */
bool feeds_append(plan_t *feeder, uint32_t task, uint32_t sequence, caller_t *caller,
                  reply_handler_t *on_reply)
{
    plan_t *fed = feeder->fed;
    uint32_t item = task + (sequence - 1) * feeder->total, size = sizeof item;

    if (!fed || item > fed->total)
        return false;
    fed->sent += !fed->tasks[item].item_sent;
    fed->tasks[item].item_sent = true;

    Pb__Append *append = caller_ask(caller, PB__MESSAGE__BODY_APPEND, on_reply);

    append->job = feeder->options.feeds;
    append->sender = chance_mix(feeder->options.feeds, task);
    append->sequence = sequence;
    append->close = one_in(4); /* which a task may ask for, but cannot do */
    append->items = WIRE_NEW(&caller->arena, items);
    append->items->n_sizes = 1;
    append->items->sizes = arena_copy(&caller->arena, &size, sizeof size);
    append->items->data = (ProtobufCBinaryData){size, arena_copy(&caller->arena, &item, size)};
    return true;
}

void feeds_item_check(plan_t *plan, const run_t *run)
{
    uint32_t item = 0;

    if (run->item_size == sizeof item)
        memcpy(&item, run->item, sizeof item);
    expect(item >= 1 && item <= plan->total && plan->tasks[item].item_sent,
           "feeds: task %lu.%u has an item that nobody sent", run->job->id, run->task);

    uint32_t *place = &plan->tasks[item].item_place;

    expect(!*place || *place == run->task, "feeds: tasks %u and %u of job %lu have the same item",
           *place, run->task, run->job->id);
    *place = run->task;
}

void feeds_end_check(const plan_t *plan, const Pb__JobInfo *info)
{
    if (!plan->feeder || job_may_stop_itself(plan))
        return;
    if (!plan->feeder->succeeded) {
        expect(info->state != PB__JOB_INFO__STATE__FINISHED || plan->feeder->destroy_asked,
               "feeds: job %lu has finished though its feeder has not", plan->id);
        return;
    }
    expect(info->total == plan->total || plan->feeder->acknowledged < plan->feeder->total,
           "feeds: job %lu has %u of the %u tasks that it was fed", plan->id, info->total,
           plan->total);
    for (uint32_t task = 1; task <= info->total; task++)
        expect(plan->tasks[task].result.reason != PB__REASON__CANCELLED ||
                   plan->tasks[task].cancel_asked,
               "feeds: task %lu.%u stays cancelled though its feeder succeeded", plan->id, task);
}
