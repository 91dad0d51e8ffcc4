/* Who this process is, when it is a task. */
#pragma once

#include "common/task/credential.h"

/* The credential of the call that this runner is in, or else the one in the environment. */
bool task_credential(credential_t *credential);
