#include "tests/sim/cluster/agenda.h"

#include "tests/sim/cluster/trace.h"

/* More than this at one instant is a loop that never lets time pass. */
#define EVENTS_AT_ONCE_LIMIT 5000000

static RB_HEAD(event_tree, event) events;
static int64_t now;
static uint64_t serials;

static int event_order(const event_t *a, const event_t *b)
{
    if (a->at != b->at)
        return a->at < b->at ? -1 : 1;
    return (a->serial > b->serial) - (a->serial < b->serial);
}

RB_PROTOTYPE(event_tree, event, entry, )
RB_GENERATE(event_tree, event, entry, event_order) /* NOLINT: the library's own code */

int64_t agenda_now(void)
{
    return now;
}

void event_clear(event_t *event)
{
    if (event->serial)
        RB_REMOVE(event_tree, &events, event);
    event->serial = 0;
}

void event_set(event_t *event, int64_t at, void (*happen)(void *), void *subject)
{
    if (event->serial && event->at == at && event->happen == happen)
        return;
    event_clear(event);
    if (at == INT64_MAX)
        return;
    *event = (event_t){.at = MAX(at, now), .serial = ++serials, happen, subject};
    RB_INSERT(event_tree, &events, event);
}

void event_after(event_t *event, int64_t delay, void (*happen)(void *), void *subject)
{
    event_set(event, now + delay, happen, subject);
}

bool agenda_run(bool (*reached)(void), int64_t limit)
{
    for (long at_once = 0; !reached || !reached();) {
        event_t *event = RB_MIN(event_tree, &events);

        if (!event || event->at > limit) {
            now = MAX(now, limit);
            return false;
        }
        at_once = event->at == now ? at_once + 1 : 0;
        expect(at_once < EVENTS_AT_ONCE_LIMIT, "progress: time stands still");
        now = event->at;
        event_clear(event);
        event->happen(event->subject);
    }
    return true;
}

void agenda_rewind(void)
{
    expect(RB_EMPTY(&events), "the simulator left an event behind");
    now = 0;
}
