/* The header is the row of which the command names most cells. Where it names none, the header is
 * the first row that has several cells. The rows below it then tell the separators apart. */
#include "client/lib/input/table_layout.h"

#include "client/lib/input/csv_row.h"

#include <string.h>

#define TITLES_LIMIT 100
#define NO_BREAK_SPACE "\xC2\xA0"

static const char SEPARATORS[] = {NO_SEPARATOR, ',', ';', '\t', '|'};

typedef struct {
    size_t line, cells, width, filled, named;
} shape_t;

typedef VECTOR(shape_t) shapes_t;

typedef struct {
    table_layout_t layout;
    size_t named;
    bool has_columns;
    size_t misfits;
} reading_t;

char *table_layout_trim(char *cell)
{
    size_t size = strlen(cell);

    while (size > 0) {
        if (strchr(" \t\n", cell[size - 1]))
            size--;
        else if (size > 1 && memcmp(cell + size - 2, NO_BREAK_SPACE, 2) == 0)
            size -= 2;
        else
            break;
    }
    cell[size] = '\0';
    for (cell += strspn(cell, " \t\n"); strncmp(cell, NO_BREAK_SPACE, 2) == 0;)
        cell += 2 + strspn(cell + 2, " \t\n");
    return cell;
}

const char *table_layout_separator_name(char separator)
{
    switch (separator) {
    case ',':
        return "comma";
    case ';':
        return "semicolon";
    case '\t':
        return "tab";
    case '|':
        return "bar";
    default:
        return "separator";
    }
}

static size_t count_named(const csv_row_t *row, const braces_t *braces)
{
    size_t named = 0;

    for (size_t i = 0; i < row->width; i++) {
        const char *name = table_layout_trim(row->cells.at[i]);

        named += *name && strcmp(name, "#") != 0 && braces_match(braces, name);
    }
    return named;
}

/* Of the rows that are not empty. A malformed one counts as a single cell. */
static shapes_t measure_rows(char *const *lines, size_t count, char separator,
                             const braces_t *braces)
{
    shapes_t shapes = {0};
    csv_row_t row;

    csv_row_init(&row, separator);
    for (size_t i = 0, first = 0; i < count; i++) {
        if (csv_row_feed(&row, lines[i]) == ROW_OPEN)
            continue;
        size_t named = shapes.count <= TITLES_LIMIT ? count_named(&row, braces) : 0;

        if (row.state == ROW_MALFORMED)
            VECTOR_PUSH(shapes, (shape_t){first, 1, 1, 1, 0});
        else if (row.filled > 0)
            VECTOR_PUSH(shapes, (shape_t){first, row.cells.count, row.width, row.filled, named});
        first = i + 1;
    }
    csv_row_free(&row);
    return shapes;
}

static bool is_better_header(const shape_t *row, const shape_t *than)
{
    return row->named != than->named ? row->named > than->named
                                     : row->filled > 1 && than->filled == 1;
}

static size_t choose_header(const shapes_t *rows)
{
    size_t best = 0;

    for (size_t i = 1; i < MIN(rows->count, TITLES_LIMIT + 1); i++)
        if (is_better_header(&rows->at[i], &rows->at[best]))
            best = i;
    return best;
}

/* False if the separator is plainly not this table's. */
static bool read_shapes(const shapes_t *rows, char separator, reading_t *reading)
{
    size_t index = choose_header(rows);
    const shape_t *header = &rows->at[index];
    size_t below = rows->count - index - 1;

    *reading = (reading_t){
        {separator, header->line, index, header->named > 0}, header->named, header->cells > 1, 0};
    for (const shape_t *row = header + 1; row <= header + below; row++)
        reading->misfits += row->cells < header->width || row->width > header->width;
    /* A list with a comma in one of its values is not a table under many titles. */
    if (header->named == 0 && index > 0 && 2 * reading->misfits >= below)
        return false;
    return separator == NO_SEPARATOR || reading->has_columns;
}

/* Positive if `a` is the likelier. */
static int compare_readings(const reading_t *a, const reading_t *b)
{
    if (a->named != b->named)
        return a->named > b->named ? 1 : -1;
    if (a->has_columns != b->has_columns)
        return a->has_columns ? 1 : -1;
    if (a->misfits != b->misfits)
        return a->misfits < b->misfits ? 1 : -1;
    return (a->layout.header < b->layout.header) - (a->layout.header > b->layout.header);
}

/* Spreadsheets read and write a first line like "sep=;". */
static char stated_separator(const char *line)
{
    line += *line == '"';
    return strncasecmp(line, "sep=", 4) == 0 && line[4] && !line[5 + strspn(line + 5, "\" ,;\t")]
               ? line[4]
               : NO_SEPARATOR;
}

bool table_layout_find(char *const *lines, size_t count, const braces_t *braces,
                       table_layout_t *layout, fault_t *fault)
{
    char stated = count > 0 ? stated_separator(lines[0]) : NO_SEPARATOR;
    size_t skipped = stated != NO_SEPARATOR;
    reading_t best = {.layout.separator = stated, .misfits = count + 1};
    char rival = NO_SEPARATOR;

    for (size_t i = 0; i < (stated ? 1 : COUNT_OF(SEPARATORS)); i++) {
        char separator = stated ? stated : SEPARATORS[i];
        shapes_t rows =
            measure_rows(skipped ? lines + 1 : lines, count - skipped, separator, braces);
        reading_t reading;

        if (rows.count > 0 && (read_shapes(&rows, separator, &reading) || stated)) {
            int order = compare_readings(&reading, &best);

            if (order >= 0)
                rival = order == 0 ? best.layout.separator : NO_SEPARATOR;
            if (order >= 0)
                best = reading;
        }
        free(rows.at);
    }
    *layout = best.layout;
    layout->header += skipped;
    if (rival != NO_SEPARATOR)
        return fault_set(fault, FAULT_INPUT,
                         "could be split at each %s or at each %s: say which with a first line "
                         "like 'sep=%c'",
                         table_layout_separator_name(rival),
                         table_layout_separator_name(layout->separator), rival);
    return true;
}
