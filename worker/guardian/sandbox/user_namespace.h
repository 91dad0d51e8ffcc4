/* A user namespace in which a worker without root may mount. The process keeps its uid and gid; all
 * others show as `nobody`. */
#pragma once

#include "common/base/fault.h"

bool user_namespace_enter(fault_t *fault);

/* ssh refuses an included file that is neither root's nor the user's. So in the process's own mount
 * namespace, the system's are covered with copies. */
void user_namespace_own_ssh_settings(void);
