/* From a command line of `jm submit`, and the files that it names, to a job. */
#include "client/lib/connection/cluster.h"
#include "client/lib/input/lists.h"
#include "client/lib/input/shell_hint.h"
#include "client/lib/input/slips.h"
#include "client/lib/input/table_file.h"
#include "common/base/text.h"

#include <string.h>

#define COLUMNS_SHOWN 8

typedef struct {
    jm_flags_t flags;
    const jm_hooks_t *hooks;
    arena_t *arena;
    jm_spec_t *spec;
    const char *const *words;
    size_t count;
    size_t length; /* of the command, among the words */
    slips_t slips;
} input_t;

static size_t command_length(const jm_command_line_t *line)
{
    size_t length = 0;

    while (length < line->word_count && !lists_is_mark(line->words[length]))
        length++;
    return length;
}

static bool check_one_source(const input_t *input)
{
    static const char *const SOURCES[] = {"--array", "--grid", "--each-line", "--table"};
    const char *first = input->length < input->count ? input->words[input->length] : NULL;

    for (size_t i = 0; i < COUNT_OF(SOURCES); i++) {
        if (!flags_get(input->flags, SOURCES[i] + 2))
            continue;
        if (first)
            return usage_refuse(
                "%s and %s both make tasks: give one, or a ::: or --grid for each list to combine",
                first, SOURCES[i]);
        first = SOURCES[i];
    }
    return true;
}

static bool check_command(const input_t *input)
{
    const char *shell = flags_get(input->flags, "shell");
    bool is_script = shell && strcmp(shell, "false") != 0;
    bool as_typed = flags_get(input->flags, "no-shell");

    if (input->length == 0 || !*input->words[0])
        return usage_refuse("there is no command to run");
    if (is_script && as_typed)
        return usage_refuse("give --shell or --no-shell, not both");
    return as_typed || is_script || shell_hint_check(input->words, input->length, error_fault());
}

static bool set_command(const input_t *input)
{
    const char **argv = arena_alloc(input->arena, (input->length + 1) * sizeof *argv);

    memcpy(argv, input->words, input->length * sizeof *argv);
    argv[input->length] = NULL;
    return jm_spec_command(input->spec, argv) == JM_OK;
}

static bool check_placeholders(const input_t *input, const char *const *names, size_t count)
{
    return slips_check(&input->slips, names, count) &&
           (count == 0 || slips_check_items_used(&input->slips, names, count, false));
}

/* Items that are typed as one list may be there only to be counted, or read from $JM_ITEM. */
static bool add_lists(const input_t *input)
{
    const char *const *words = input->words + input->length;
    size_t count = lists_add(input->spec, words, input->count - input->length, input->hooks);
    const char **names = lists_names(input->arena, count);

    return count > 0 && slips_check(&input->slips, names, count) &&
           slips_check_items_used(&input->slips, names, count,
                                  count > 1 || strcmp(*words, ":::") != 0);
}

/* A table without a header would else lose its first row, and fill in nothing. */
static bool check_columns_used(const input_t *input, const table_file_t *table)
{
    size_t count;
    const char *const *columns = table_file_columns(table, &count);
    const char *list = "";

    if (slips_uses_values(&input->slips, columns, count))
        return true;
    for (size_t i = 0; i < MIN(count, COLUMNS_SHOWN); i++)
        list = arena_format(input->arena, "%s {%.60s}", list, columns[i]);
    for (size_t i = 0; i < input->slips.braces.count; i++)
        if (!*input->slips.braces.names[i] || braces_is_word(input->slips.braces.names[i]))
            return error_set(
                FAULT_INPUT,
                "%s has no column for {%s}: its header, line %zu, gives%s%s. Use those, "
                "or add a header that names the columns",
                table_file_name(table), input->slips.braces.names[i], table_file_header_line(table),
                list, count > COLUMNS_SHOWN ? " ..." : "");
    return true;
}

static bool is_sum_label(const char *cell)
{
    size_t length = strcspn(cell, ":");

    for (const char *const *label = WORDS("total", "totals", "grand total", "sum"); *label; label++)
        if (strlen(*label) == length && strncasecmp(cell, *label, length) == 0)
            return true;
    return false;
}

static bool add_rows(const input_t *input, table_file_t *table)
{
    fault_t fault = {0};
    size_t count, rows = 0;
    bool ends_with_sums = false;
    const char *const *columns = table_file_columns(table, &count);

    if (!check_columns_used(input, table) || jm_spec_columns(input->spec, columns, count) != JM_OK)
        return false;
    for (const char *const *values; (values = table_file_next(table, &fault)); rows++) {
        if (jm_spec_add_row(input->spec, values) != JM_OK)
            return false;
        ends_with_sums = is_sum_label(values[0]);
    }
    if (fault.kind)
        return error_set(fault.kind, "%s", fault.text);
    if (rows == 0)
        return error_set(FAULT_INPUT,
                         "%s has a header (line %zu) and no rows, so there are no tasks",
                         table_file_name(table), table_file_header_line(table));
    if (table_file_is_titled(table))
        hooks_notice(input->hooks, "%s: line %zu is the header, and the text above it is left out",
                     table_file_name(table), table_file_header_line(table));
    if (table_file_may_have_units(table))
        hooks_notice(input->hooks,
                     "the first row of %s has text where the next has numbers, and is task 1: "
                     "if it gives units, remove it",
                     table_file_name(table));
    if (ends_with_sums)
        hooks_notice(input->hooks, "the last row of %s looks like a total, and is task %zu",
                     table_file_name(table), rows);
    return check_placeholders(input, columns, count);
}

static bool add_table(const input_t *input, const char *path)
{
    fault_t fault = {0};
    table_file_t *table = table_file_open(path, &input->slips.braces, &fault);
    bool added = table ? add_rows(input, table) : error_set(fault.kind, "%s", fault.text);

    table_file_close(&table);
    return added;
}

static bool check_counted(const input_t *input)
{
    const char **names = arena_alloc(input->arena, input->flags.count * sizeof *names);
    size_t count = 0;

    for (size_t i = 0; i < input->flags.count; i++) {
        const char *value = input->flags.at[i].value;

        if (strcmp(input->flags.at[i].name, "grid") == 0)
            names[count++] = arena_format(input->arena, "%.*s", (int)strcspn(value, "="), value);
    }
    if (flags_get(input->flags, "array"))
        return slips_check(&input->slips, WORDS(""), 1);
    return check_placeholders(input, names, count);
}

static bool add_tasks(const input_t *input)
{
    const char *lines = flags_get(input->flags, "each-line"),
               *table = flags_get(input->flags, "table");

    if (input->length < input->count)
        return add_lists(input);
    if (lines)
        return lists_add_lines(input->spec, lines, input->hooks) &&
               check_placeholders(input, WORDS(""), 1);
    return table ? add_table(input, table) : check_counted(input);
}

jm_status_t jm_spec_read(const jm_command_line_t *line, const jm_hooks_t *hooks, jm_spec_t **spec)
{
    arena_t arena = {0};
    size_t length = command_length(line);
    input_t input = {line->flags, hooks,
                     &arena,      jm_spec_new(),
                     line->words, line->word_count,
                     length,      slips_begin(line, length, hooks, &arena)};
    bool read = check_one_source(&input) && check_command(&input) &&
                flags_apply(line->flags, WORDS("each-line", "table", "no-shell"), input.spec) &&
                set_command(&input) && add_tasks(&input);

    if (!read)
        jm_spec_free(input.spec);
    *spec = read ? input.spec : NULL;
    arena_clear(&arena);
    return error_status(read);
}

const char *jm_stray_operator(const jm_command_line_t *line)
{
    if (flags_get(line->flags, "shell") || flags_get(line->flags, "no-shell"))
        return NULL;
    return shell_hint_operator(line->words, command_length(line));
}
