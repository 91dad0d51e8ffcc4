/* What one task is, as its job holds it. */
#pragma once

#include "client/octave/native/value.h"

typedef struct {
    uint64_t outputs;
    uint64_t captures;    /* whether its output is to be shown */
    uint64_t retries;     /* plus 1; 0 for the job's */
    uint64_t timeout;     /* microseconds; 0 for the job's */
    uint64_t created;     /* seconds since the epoch; 0 for its job's */
    jm_bytes_t function;  /* a value; empty for the one in the job's data */
    jm_bytes_t arguments; /* a list */
} item_t;

/* The item is these bytes, then its function, then its arguments. */
void item_write_head(bytes_t *to, const item_t *item);
item_t item_read(jm_bytes_t bytes);

/* `field` and `number` are as items_set gives them. */
void item_set_number(item_t *item, const char *field, double number);

/* Items as a struct array for Octave code. The function stays encoded. */
mxArray *items_new(size_t count);
void items_set(mxArray *items, size_t index, const item_t *item, bool with_arguments);
