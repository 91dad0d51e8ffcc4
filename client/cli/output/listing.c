#include "client/cli/output/listing.h"

#include "client/cli/output/console.h"
#include "common/base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PAGE_ROWS 2000
#define GAP 2
#define ELLIPSIS "..."
#define NARROWEST_CLIP 24

listing_t listing_begin(const char *headings)
{
    listing_t self = {.is_clipped = true};

    for (const char *at = headings; *at; at += strspn(at, " ")) {
        self.to_right[self.columns] = *at == '>';
        at += self.to_right[self.columns++];
        int length = (int)strcspn(at, " ");

        VECTOR_PUSH(self.cells, arena_format(&self.arena, "%.*s", length, at));
        at += length;
    }
    return self;
}

listing_t listing_begin_pairs(size_t indent)
{
    return (listing_t){.columns = 2, .indent = indent};
}

/* `room` is what is left of a terminal's line, or 0 for no limit. */
static void print_last_cell(const char *cell, size_t room)
{
    if (room > 0 && text_width(cell) > room)
        printf("%.*s" ELLIPSIS, (int)text_fit(cell, room - strlen(ELLIPSIS)), cell);
    else
        fputs(cell, stdout);
}

static void print_row(const listing_t *self, char *const *cells, size_t edge)
{
    size_t written = 0, start = self->indent;

    for (size_t i = 0; i < self->columns; start += self->widths[i++] + GAP) {
        size_t width = text_width(cells[i]);
        size_t place = start + (self->to_right[i] ? self->widths[i] - width : 0);

        if (!*cells[i])
            continue;
        for (; written < place; written++)
            putchar_unlocked(' ');
        if (i + 1 == self->columns && edge > 0)
            print_last_cell(cells[i], MAX(edge, place + NARROWEST_CLIP) - place);
        else
            fputs_unlocked(cells[i], stdout);
        written = place + width;
    }
    putchar('\n');
}

/* Columns only widen, so a later page stays in line unless it has a wider cell. */
static void print_page(listing_t *self)
{
    size_t edge = self->is_clipped ? console_width(STDOUT_FILENO) : 0;

    for (size_t i = 0; i < self->cells.count; i++) {
        size_t width = text_width(self->cells.at[i]);

        self->widths[i % self->columns] = MAX(self->widths[i % self->columns], width);
    }
    for (size_t i = 0; i + self->columns <= self->cells.count; i += self->columns)
        print_row(self, self->cells.at + i, edge);
    self->cells.count = 0;
    arena_clear(&self->arena);
}

void listing_add_text(listing_t *self, const char *text)
{
    VECTOR_PUSH(self->cells, text_for_terminal(&self->arena, text, strlen(text)));
    if (self->cells.count == PAGE_ROWS * self->columns)
        print_page(self);
}

PRINTF_LIKE(2, 0)
static const char *cell_format(listing_t *self, const char *format, va_list values)
{
    self->cell.count = 0;
    bytes_vformat(&self->cell, format, values);
    return (const char *)self->cell.at;
}

void listing_add(listing_t *self, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    listing_add_text(self, cell_format(self, format, values));
    va_end(values);
}

void listing_pair(listing_t *self, const char *label, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    const char *text = cell_format(self, format, values);
    va_end(values);
    if (*text) {
        listing_add_text(self, label);
        listing_add_text(self, text);
    }
}

void listing_end(listing_t *self)
{
    print_page(self);
    free(self->cells.at);
    free(self->cell.at);
    *self = (listing_t){0};
}
