/* Writes out the records of a pack of software. Nothing is written through a link, so all stays
 * under the top folder, and every account can read it. */
#pragma once

#include "common/base/fault.h"
#include "common/base/wire.h"

/* `fd` is the pack's blob. */
bool unpack_software(int top, int fd, const Pb__SoftwarePack *pack, fault_t *fault);
