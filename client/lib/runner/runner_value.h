/* A large value goes straight into the worker's file for it, and is hashed on the way. So it is
 * copied once, and each slot hashes its own. */
#pragma once

#include "client/lib/jm.h"
#include "common/base/frames.h"

/* `files` is the socket on which the worker answers, and may be closed. False if the value has to
 * go in frames instead. What it has put in `results` may be unsent. */
bool runner_value_write(frames_t *files, frames_t *results, const jm_bytes_t *parts, uint64_t size);
