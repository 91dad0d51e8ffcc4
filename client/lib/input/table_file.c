#include "client/lib/input/table_file.h"

#include "client/lib/input/csv_row.h"
#include "client/lib/input/table_layout.h"
#include "common/base/limits.h"
#include "common/base/lines.h"
#include "common/base/units.h"

#include <string.h>

#define SAMPLE_LINES 1000
#define SAMPLE_BYTES (2 * MIB)
#define COLUMNS_LIMIT 4096

struct table_file {
    lines_t *lines;
    arena_t arena;
    VECTOR(char *) sample; /* the first lines, which are read twice */
    size_t blank_lines;    /* before those */
    size_t taken;          /* lines, from the sample's first on */
    size_t row_line, header_line;
    size_t rows;        /* below the header, so far */
    const char **words; /* the first of those, if it has no number */
    bool has_units;
    table_layout_t layout;
    csv_row_t row;
    VECTOR(char *) header; /* every cell, also those that are empty */
    VECTOR(const char *) columns, values;
};

PRINTF_LIKE(3, 4)
static bool refuse_row(const table_file_t *self, fault_t *fault, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    char *text = mem_vformat(format, values);
    va_end(values);
    fault_record(fault, FAULT_INPUT, "%s line %zu %s", lines_name(self->lines), self->row_line,
                 text);
    free(text);
    return false;
}

static bool read_sample(table_file_t *self, fault_t *fault)
{
    const char *line;

    while (self->arena.total < SAMPLE_BYTES && self->sample.count < SAMPLE_LINES &&
           (line = lines_next(self->lines, fault))) {
        if ((*line && !lines_is_fence(line)) || self->sample.count > 0)
            VECTOR_PUSH(self->sample, arena_string(&self->arena, line));
        else
            self->blank_lines++;
    }
    return !fault->kind;
}

static const char *take_line(table_file_t *self, fault_t *fault)
{
    size_t index = self->taken++;

    return index < self->sample.count ? self->sample.at[index] : lines_next(self->lines, fault);
}

/* Markdown's fence, or a line drawn under the header. */
static bool is_decoration(const table_file_t *self, const char *line)
{
    return lines_is_fence(line) || (self->header_line > 0 && self->rows == 0 &&
                                    strstr(line, "--") && !line[strspn(line, "-:|+,; \t")]);
}

/* The next row that is not empty. */
static bool take_row(table_file_t *self, fault_t *fault)
{
    csv_row_t *row = &self->row;
    const char *line;

    while (row->size <= ITEM_LIMIT + 1 && (line = take_line(self, fault))) {
        if (row->state != ROW_OPEN && is_decoration(self, line))
            continue;
        if (row->state != ROW_OPEN)
            self->row_line = self->blank_lines + self->taken;
        if (csv_row_feed(row, line) == ROW_MALFORMED)
            return refuse_row(self, fault,
                              "has a quote that is never closed, or text after a closing quote: "
                              "write a quote within a quoted value as \"\"");
        if (row->state == ROW_WHOLE && row->filled > 0 && row->size <= ITEM_LIMIT + 1)
            return true;
    }
    if (!fault->kind && row->state == ROW_OPEN)
        return refuse_row(self, fault, "has a quote that is never closed");
    if (!fault->kind && row->size > ITEM_LIMIT + 1)
        return refuse_row(self, fault, "begins a row longer than the limit of %s",
                          units_size(ITEM_LIMIT).text);
    return false;
}

static bool has_column(const table_file_t *self, const char *name)
{
    for (size_t i = 0; i < self->columns.count; i++)
        if (strcmp(self->columns.at[i], name) == 0)
            return true;
    return false;
}

static bool is_number(const char *cell)
{
    return !cell[strspn(cell, "0123456789+-.,eE")] && strpbrk(cell, "0123456789");
}

static bool take_header(table_file_t *self, fault_t *fault)
{
    size_t numbers = 0;

    if (!take_row(self, fault))
        return !fault->kind &&
               fault_set(fault, FAULT_INPUT, "%s is empty: a table has a header and then its rows",
                         lines_name(self->lines));
    self->header_line = self->row_line;
    if (self->row.width > COLUMNS_LIMIT)
        return refuse_row(self, fault, "has more than the limit of %d columns", COLUMNS_LIMIT);
    for (size_t i = 0; i < self->row.width; i++) {
        char *name = arena_string(&self->arena, table_layout_trim(self->row.cells.at[i]));

        if (has_column(self, name))
            return refuse_row(self, fault,
                              "is the header, and has two columns named '%.100s': "
                              "rename one",
                              name);
        VECTOR_PUSH(self->header, name);
        if (*name)
            VECTOR_PUSH(self->columns, name);
        numbers += is_number(name);
    }
    if (numbers == self->columns.count && !self->layout.is_proven)
        return refuse_row(self, fault,
                          "has values where the header should be: add a line above it "
                          "that names the columns");
    return true;
}

static void adopt_spellings(table_file_t *self, const braces_t *braces)
{
    for (size_t i = 0; i < self->columns.count; i++) {
        const char *spelling = braces_match(braces, self->columns.at[i]);

        if (spelling && !has_column(self, spelling))
            self->columns.at[i] = arena_string(&self->arena, spelling);
    }
}

static bool find_header(table_file_t *self, const braces_t *braces, fault_t *fault)
{
    if (!table_layout_find(self->sample.at, self->sample.count, braces, &self->layout, fault))
        return fault_set(fault, FAULT_INPUT, "%s %s", lines_name(self->lines), fault->text);
    csv_row_init(&self->row, self->layout.separator);
    self->taken = self->layout.header;
    return take_header(self, fault);
}

table_file_t *table_file_open(const char *path, const braces_t *braces, fault_t *fault)
{
    table_file_t *self = mem_zeroed(sizeof *self);

    self->lines = lines_open(path, fault);
    if (self->lines && read_sample(self, fault) && find_header(self, braces, fault))
        adopt_spellings(self, braces);
    else
        table_file_close(&self);
    return self;
}

void table_file_close(table_file_t **self)
{
    table_file_t *table = *self;

    if (!table)
        return;
    lines_close(&table->lines);
    csv_row_free(&table->row);
    arena_clear(&table->arena);
    free(table->sample.at);
    free(table->header.at);
    free(table->columns.at);
    free(table->values.at);
    free(table);
    *self = NULL;
}

const char *const *table_file_columns(const table_file_t *self, size_t *count)
{
    *count = self->columns.count;
    return self->columns.at;
}

const char *table_file_name(const table_file_t *self)
{
    return lines_name(self->lines);
}

size_t table_file_header_line(const table_file_t *self)
{
    return self->header_line;
}

bool table_file_is_titled(const table_file_t *self)
{
    return self->layout.titles > 0;
}

static bool check_width(const table_file_t *self, fault_t *fault)
{
    const csv_row_t *row = &self->row;
    size_t width = self->header.count;
    const char *separator = table_layout_separator_name(self->layout.separator);

    if (row->width > width)
        return refuse_row(self, fault,
                          "has %zu values, but the header (line %zu) names %zu: name the other "
                          "columns, or put quotes round a value that holds a %s",
                          row->width, self->header_line, width, separator);
    if (row->cells.count < width)
        return refuse_row(self, fault,
                          "has %zu of the %zu values that the header (line %zu) names: remove "
                          "the line, or add a %s for each empty value",
                          row->cells.count, width, self->header_line, separator);
    return true;
}

static bool collect_values(table_file_t *self, fault_t *fault)
{
    size_t repeats = 0;

    self->values.count = 0;
    for (size_t i = 0; i < self->header.count; i++) {
        const char *value = self->row.cells.at[i];

        /* R and pandas leave their first column, of row numbers, without a name. */
        if (!*self->header.at[i] && *value && i > 0)
            return refuse_row(self, fault,
                              "has a value in column %zu, which has no name in the header "
                              "(line %zu): name it",
                              i + 1, self->header_line);
        if (strlen(value) > ARGUMENT_LIMIT)
            return refuse_row(self, fault, "has a value longer than the limit of %lu bytes",
                              ARGUMENT_LIMIT);
        if (*self->header.at[i])
            VECTOR_PUSH(self->values, value);
        repeats += strcmp(value, self->header.at[i]) == 0;
    }
    if (repeats == self->header.count && repeats > 1)
        return refuse_row(self, fault,
                          "repeats the header, as if two files were joined: remove it");
    return true;
}

static void watch_for_units(table_file_t *self)
{
    size_t count = self->values.count, numbers = 0;

    for (size_t i = 0; i < count; i++) {
        bool numeric = is_number(self->values.at[i]);

        numbers += numeric;
        self->has_units |= numeric && self->words && *self->words[i];
    }
    if (self->rows > 1 || numbers > 0)
        return;
    self->words = arena_alloc(&self->arena, count * sizeof *self->words);
    for (size_t i = 0; i < count; i++)
        self->words[i] = arena_string(&self->arena, self->values.at[i]);
}

bool table_file_may_have_units(const table_file_t *self)
{
    return self->has_units;
}

const char *const *table_file_next(table_file_t *self, fault_t *fault)
{
    bool found = take_row(self, fault) && check_width(self, fault) && collect_values(self, fault);

    if (found && ++self->rows <= 2)
        watch_for_units(self);
    return found ? self->values.at : NULL;
}
