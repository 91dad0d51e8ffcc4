/* Rows in aligned columns on stdout, in flat memory. Any bytes may be put in a cell. */
#pragma once

#include "common/base/arena.h"

#include <stdbool.h>

#define LISTING_COLUMNS_LIMIT 16

typedef struct {
    size_t columns, indent;
    size_t widths[LISTING_COLUMNS_LIMIT];
    bool to_right[LISTING_COLUMNS_LIMIT];
    bool is_clipped; /* at the terminal's edge */
    VECTOR(char *) cells;
    bytes_t cell; /* the one being formatted */
    arena_t arena;
} listing_t;

/* The headings have a space between them; one that starts with > is aligned to the right. */
listing_t listing_begin(const char *headings);

/* Two columns without headings, for labels and their values. */
listing_t listing_begin_pairs(size_t indent);

/* The next cell; rows fill from the left. */
void listing_add_text(listing_t *self, const char *text);
void listing_add(listing_t *self, const char *format, ...) PRINTF_LIKE(2, 3);

/* A label and its value, unless that is empty. */
void listing_pair(listing_t *self, const char *label, const char *format, ...) PRINTF_LIKE(3, 4);
void listing_end(listing_t *self);
