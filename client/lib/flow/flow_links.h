/* What a flow's steps wait for: from names to steps, and an order without cycles. */
#pragma once

#include "client/lib/flow/flow.h"

bool flow_link(flow_t *flow);
