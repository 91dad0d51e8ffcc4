/* What the fuzz targets share: the input as bytes, text, a file or a protocol message. */
#pragma once

#include "common/base/wire.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

_Noreturn void fuzz_fail(const char *condition, const char *file, int line);
#define require(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))

/* Past its end it gives zeroes. */
typedef struct {
    const uint8_t *next;
    size_t left;
} input_t;

uint8_t input_byte(input_t *input);

/* Up to its first NUL, in a block of just that size, to free(). */
char *input_text(const uint8_t *data, size_t size);

/* A path that is good until the next call. */
const char *input_file(const uint8_t *data, size_t size);

/* A message whose every field the input chooses, mostly with small values, so that it gets past
 * decoding and names things that exist. It has been through the codec; NULL if that refused it. */
Pb__Message *input_message(input_t *input, arena_t *arena);
