/* Finds a table's separator and its header from its first lines. */
#pragma once

#include "client/lib/input/braces.h"
#include "common/base/fault.h"

typedef struct {
    char separator;
    size_t header;  /* the index of its first line */
    size_t titles;  /* rows of text above it */
    bool is_proven; /* the command names one of its cells */
} table_layout_t;

/* False when two readings fit equally well, with words that follow the file's name. */
bool table_layout_find(char *const *lines, size_t count, const braces_t *braces,
                       table_layout_t *layout, fault_t *fault);

/* Takes the spaces off a header's cell, in place. */
char *table_layout_trim(char *cell);

const char *table_layout_separator_name(char separator);
