/* jm's own standard descriptors, as one end of a tunnel. */
#pragma once

#include "client/cli/invocation.h"
#include "client/lib/jm_tunnel.h"

/* Whether both its input and its output are one. */
bool terminal_is_present(void);

/* A terminal is in raw mode from when the tunnel is ready until terminal_restore. Signals that
 * would end jm interrupt the tunnel, so that its other end hears of it. */
jm_tunnel_t terminal_tunnel(jm_job_t job, uint32_t task, bool with_terminal);
void terminal_restore(void);
