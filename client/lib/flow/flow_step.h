/* One step of a flow file. It becomes the command line of a `jm submit`, so both take the same
 * options and files. */
#pragma once

#include "client/lib/flow/flow.h"

#include <libconfig.h>

/* Adds the step, with the options at the file's `root`. Sets `has_weight` if it has one. */
bool flow_step_read(flow_t *flow, const config_setting_t *root, const config_setting_t *entry,
                    const jm_hooks_t *hooks, bool *has_weight);

/* An entry's one value, in the flow's arena. NULL on an error. */
char *flow_value_only(flow_t *flow, const config_setting_t *entry);
