#include "client/lib/input/csv_row.h"

#include <string.h>

static void start_parser(csv_row_t *row, unsigned char separator)
{
    csv_init(&row->parser, CSV_STRICT | CSV_REPALL_NL | CSV_APPEND_NULL);
    csv_set_delim(&row->parser, separator);
    csv_set_realloc_func(&row->parser, mem_resize);
    csv_set_blk_size(&row->parser, 4096);
}

void csv_row_init(csv_row_t *row, char separator)
{
    *row = (csv_row_t){0};
    start_parser(row, (unsigned char)separator);
}

void csv_row_free(csv_row_t *row)
{
    csv_free(&row->parser);
    arena_clear(&row->arena);
    free(row->cells.at);
}

static void on_cell(void *text, size_t size, void *context)
{
    csv_row_t *row = context;

    VECTOR_PUSH(row->cells, arena_copy(&row->arena, text, size + 1));
    if (size > 0) {
        row->width = row->cells.count;
        row->filled++;
    }
}

static void on_row_end(int terminator, void *context)
{
    (void)terminator;
    ((csv_row_t *)context)->state = ROW_WHOLE;
}

static void begin_row(csv_row_t *row)
{
    if (row->state == ROW_MALFORMED) {
        unsigned char separator = csv_get_delim(&row->parser);

        csv_free(&row->parser);
        start_parser(row, separator);
    }
    arena_clear(&row->arena);
    row->cells.count = row->width = row->filled = row->size = 0;
    row->state = ROW_OPEN;
}

/* Strict inside quotes, where a lenient parser would swallow the rows that follow a slip, and
 * lenient outside them, where a quote can only be text, as in 3.5" disk. */
static bool parse(csv_row_t *row, const char *text, size_t size)
{
    int strict = csv_get_opts(&row->parser);
    size_t at = 0;

    while ((at += csv_parse(&row->parser, text + at, size - at, on_cell, on_row_end, row)) < size) {
        if (row->parser.quoted)
            return false;
        csv_set_opts(&row->parser, (unsigned char)(strict & ~CSV_STRICT));
        at += csv_parse(&row->parser, text + at, 1, on_cell, on_row_end, row);
        csv_set_opts(&row->parser, (unsigned char)strict);
    }
    return true;
}

row_state_t csv_row_feed(csv_row_t *row, const char *line)
{
    size_t size = strlen(line);

    if (row->state != ROW_OPEN)
        begin_row(row);
    row->size += size + 1;
    if (!parse(row, line, size) || !parse(row, "\n", 1))
        row->state = ROW_MALFORMED;
    return row->state;
}
