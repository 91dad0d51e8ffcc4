/* Words for the manager's roles. */
#pragma once

#include "common/base/wire.h"

const char *role_name(Pb__Role role);
