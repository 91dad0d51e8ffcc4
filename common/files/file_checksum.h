/* XXH3 of a file's bytes. It shows damage at a tenth of a digest's cost, but not forgery, so it
 * serves only between processes of one account. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct XXH3_state_s file_checksum_t;

file_checksum_t *file_checksum_new(void);
void file_checksum_add(file_checksum_t *self, const void *data, size_t size);

/* Also frees it. */
uint64_t file_checksum_finish(file_checksum_t *self);

uint64_t file_checksum_of(const void *data, size_t size);
