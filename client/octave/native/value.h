/* Octave values as bytes. A value is its class, its flags, its dimensions, then its contents.
 * Counts are base-128 varints, and elements are in the machine's byte order. */
#pragma once

#include "client/octave/native/binding.h"

#define VALUE_DEPTH_LIMIT 200

/* In place of a class. An object is its class's name, whether it is a handle, and its description.
 * A handle that comes again is only its number, counted from 0 in the order of first coming. */
enum {
    VALUE_OBJECT = 64,
    VALUE_OBJECT_AGAIN,
};

enum {
    VALUE_COMPLEX = 1,
    VALUE_SPARSE = 2,
};

/* Texts that may name functions, each once: those of handles, and strings that are identifiers. */
typedef struct {
    void *tree;
    VECTOR(char *) list;
} words_t;

mxArray *words_as_cell(const words_t *words);
void words_release(words_t *words);

/* Bytes that this Octave has sent as tasks and stored values, and bytes that it has decoded. */
extern uint64_t bytes_sent, bytes_read;

void count_write(bytes_t *to, uint64_t count);

/* Raises an error for a value that cannot travel. `words` may be NULL. */
void value_write(bytes_t *to, const mxArray *value, words_t *words);

/* A cell's elements, without its shape: a call's arguments, or its results. */
void list_write(bytes_t *to, const mxArray *cell, words_t *words);

/* These take from the front of `from`, and raise an error if it is malformed. */
uint64_t count_read(jm_bytes_t *from);
jm_bytes_t span_read(jm_bytes_t *from, uint64_t size);
mxArray *value_read(jm_bytes_t *from);
mxArray *list_read(jm_bytes_t *from);
