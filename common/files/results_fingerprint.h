/* What tells whether two runs of a task made the same files. */
#pragma once

#include "common/files/digest.h"

/* Of the FILES stream in that file: the same whatever its files' times and order. It is left as it
 * is for a stream that cannot be read, or that has too many files to go through quickly. */
void results_fingerprint(const char *path, uint64_t size, digest_t *fingerprint);
void results_fingerprint_bytes(const void *bytes, uint64_t size, digest_t *fingerprint);
