#include "client/lib/flow/flow.h"

#include <stdlib.h>

const char *const WAIT_OPTIONS[WAIT_KINDS] = {"after", "after-each", "after-end"};

void flow_point_at(flow_t *flow, unsigned line)
{
    flow->place = arena_format(&flow->arena, "%s:%u", flow->path, line);
}

const jm_step_t *jm_flow_step(const jm_flow_t *flow, size_t index)
{
    return index < flow->steps.count ? &flow->steps.at[flow->order[index]].shown : NULL;
}

const char *jm_flow_group(const jm_flow_t *flow)
{
    return flow->group;
}

void jm_flow_close(jm_flow_t *flow)
{
    if (!flow)
        return;
    for (size_t i = 0; i < flow->steps.count; i++) {
        jm_spec_free(flow->steps.at[i].spec);
        free(flow->steps.at[i].waits.at);
    }
    free(flow->steps.at);
    arena_clear(&flow->arena);
    free(flow);
}
