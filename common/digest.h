/* The hash that names a blob. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define DIGEST_SIZE 32

typedef struct {
    uint8_t bytes[DIGEST_SIZE];
} digest_t;

typedef struct digester digester_t;

digester_t *digester_new(void);
void digester_add(digester_t *self, const void *data, size_t size);

/* Also destroys the digester. */
digest_t digester_finish(digester_t **self);

digest_t digest_of(const void *data, size_t size);
