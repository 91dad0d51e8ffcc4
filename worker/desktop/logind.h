/* systemd's logind, on the system bus. */
#pragma once

#include "common/base/limits.h"

#define LOGIND "org.freedesktop.login1"
#define LOGIND_PATH "/org/freedesktop/login1"
#define LOGIND_TIMEOUT SECOND /* the loop waits for each answer */
