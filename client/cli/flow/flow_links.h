/* What a flow's steps wait for: from names to steps, and an order without cycles. */
#pragma once

#include "client/cli/flow/flow_file.h"

void flow_link(flow_t *flow);

/* Messages name this line of the file from now on. */
void flow_point_at(flow_t *flow, unsigned line);
