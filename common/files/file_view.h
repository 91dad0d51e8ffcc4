#pragma once

#include <stdint.h>

/* The same number for processes that see the same files at every path, as the same user: they have
 * one kernel, mount namespace and root folder. 0 if the system does not tell. */
uint64_t file_view(void);
