/* Lines into rows of cells. Spaces round an unquoted cell are dropped. */
#pragma once

#include "common/base/arena.h"

#include <csv.h>
#include <stdbool.h>

/* The separator of a table with one column: no line holds it. */
#define NO_SEPARATOR '\0'

typedef enum {
    ROW_WHOLE,
    ROW_OPEN,      /* a quoted cell goes on in the next line */
    ROW_MALFORMED, /* text follows a closing quote */
} row_state_t;

typedef struct {
    struct csv_parser parser;
    row_state_t state;
    arena_t arena;
    VECTOR(char *) cells;
    size_t width;  /* up to its last cell that is not empty */
    size_t filled; /* cells that are not empty */
    size_t size;   /* of its lines */
} csv_row_t;

void csv_row_init(csv_row_t *row, char separator);
void csv_row_free(csv_row_t *row);

/* Begins a new row, unless this one is open. */
row_state_t csv_row_feed(csv_row_t *row, const char *line);
