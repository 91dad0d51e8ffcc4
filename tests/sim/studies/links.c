#include "tests/sim/studies/links.h"

#include <math.h>
#include <stdbool.h>

/* Each round shares out what the one before had to leave. */
#define ROUNDS 4

static bool flow_can_grow(const flow_t *flow)
{
    return flow->moved < flow->wanted && flow->from->left >= 1 && flow->to->left >= 1;
}

static void round_share(flow_t **flows, size_t count)
{
    for (size_t i = 0; i < count; i++)
        flows[i]->from->flows = flows[i]->to->flows = 0;
    for (size_t i = 0; i < count; i++) {
        flows[i]->from->flows++;
        flows[i]->to->flows++;
    }
    for (size_t i = 0; i < count; i++) {
        flow_t *flow = flows[i];

        flow->more = fmin(flow->wanted - flow->moved, fmin(flow->from->left / flow->from->flows,
                                                           flow->to->left / flow->to->flows));
    }
    for (size_t i = 0; i < count; i++) {
        flows[i]->moved += flows[i]->more;
        flows[i]->from->left -= flows[i]->more;
        flows[i]->to->left -= flows[i]->more;
    }
}

void links_share(flow_t **flows, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        flows[i]->moved = 0;
        flows[i]->from->left = flows[i]->from->capacity;
        flows[i]->to->left = flows[i]->to->capacity;
    }
    for (int round = 0; round < ROUNDS && count; round++) {
        size_t growing = 0;

        round_share(flows, count);
        for (size_t i = 0; i < count; i++)
            if (flow_can_grow(flows[i]))
                flows[growing++] = flows[i];
        count = growing;
    }
}
