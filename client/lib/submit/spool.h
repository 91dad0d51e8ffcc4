/* A job's rows before it is submitted: full pages wait in a file with no name. All zeroes is empty.
 */
#pragma once

#include "client/lib/submit/page.h"

#include <stdio.h>

typedef struct {
    FILE *file;
    VECTOR(uint64_t) ends; /* of each page in the file */
    page_t last;
    uint32_t rows;
} spool_t;

bool spool_add(spool_t *spool, const char *const *values, size_t count);

typedef bool spool_visitor_t(void *context, jm_bytes_t item);

/* Visits the items in order, until one visit fails. */
bool spool_each(const spool_t *spool, spool_visitor_t *visit, void *context);
void spool_free(spool_t *spool);
