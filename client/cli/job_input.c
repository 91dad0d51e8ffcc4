#include "client/cli/job_input.h"

#include "client/cli/lines.h"
#include "client/cli/shell_hint.h"
#include "client/cli/table_file.h"
#include "common/text.h"

#include <string.h>

#define ITEMS_MARK ":::"
#define COLUMNS_SHOWN 8

typedef struct {
    call_t *call;
    jm_spec_t *spec;
    char **words;
    size_t length; /* of the command, among the words */
    braces_t braces;
} input_t;

static const char *const ITEM_COLUMN[] = {""};

size_t job_input_command_length(const call_t *call)
{
    size_t length = 0;

    while (length < call->operands.count && strcmp(call->operands.at[length], ITEMS_MARK) != 0)
        length++;
    return length;
}

static void check_one_source(const input_t *input)
{
    static const char *const SOURCES[] = {"--array", "--grid", "--each-line", "--table"};
    const char *first = input->length < input->call->operands.count ? ITEMS_MARK : NULL;

    for (size_t i = 0; i < COUNT_OF(SOURCES); i++) {
        if (!call_flag(input->call, SOURCES[i] + 2))
            continue;
        if (first)
            call_refuse(input->call,
                        "%s and %s both make tasks: give one, or a --grid for each list to combine",
                        first, SOURCES[i]);
        first = SOURCES[i];
    }
}

static void check_command(const input_t *input)
{
    const char *shell = call_flag(input->call, "shell");
    bool is_script = shell && strcmp(shell, "false") != 0;
    bool as_typed = call_flag(input->call, "no-shell");
    fault_t fault;

    if (input->length == 0 || !*input->words[0])
        call_refuse(input->call, "there is no command to run");
    if (is_script && as_typed)
        call_refuse(input->call, "give --shell or --no-shell, not both");
    if (!as_typed && !is_script && !shell_hint_check(input->words, input->length, &fault))
        console_fail_with(&fault);
}

void job_input_set_options(const call_t *call, jm_spec_t *spec)
{
    for (size_t i = 0; i < call->flags.count; i++) {
        const given_flag_t *given = &call->flags.at[i];
        bool is_bare = !given->flag->value_name && !*given->value;

        if (given->is_job_option)
            must(jm_spec_set(spec, given->flag->name, is_bare ? NULL : given->value));
    }
}

static void set_command(const input_t *input)
{
    const char **argv = arena_alloc(&input->call->arena, (input->length + 1) * sizeof *argv);

    memcpy(argv, input->words, input->length * sizeof *argv);
    argv[input->length] = NULL;
    must(jm_spec_command(input->spec, argv));
}

static bool command_mentions(const input_t *input, const char *text)
{
    for (size_t i = 0; i < input->length; i++)
        if (strstr(input->words[i], text))
            return true;
    return false;
}

static bool uses_values(const input_t *input, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (command_mentions(input, arena_format(&input->call->arena, "{%s}", names[i])))
            return true;
    return command_mentions(input, "JM_ITEM");
}

/* Braces that name nothing stay as typed, which is seldom meant where they nearly do. */
static void hint_at_slips(const input_t *input, const char *const *names, size_t count)
{
    bool from_table = call_flag(input->call, "table");

    for (size_t i = 0; i < input->braces.count; i++) {
        text_guess_t guess = {.typed = input->braces.names[i]};
        bool is_known = false;

        for (size_t n = 0; n < count; n++) {
            is_known |= strcmp(names[n], guess.typed) == 0;
            text_guess_offer(&guess, names[n]);
        }
        if (is_known || !braces_is_word(guess.typed))
            continue;
        if (guess.best && *guess.best)
            console_say("{%s} is no placeholder, and stays as typed: did you mean {%s}?",
                        guess.typed, guess.best);
        else if (from_table)
            console_say("the table has no column for {%s}, so that stays as typed", guess.typed);
    }
}

static void hint_at_placeholders(const input_t *input, const char *const *names, size_t count)
{
    hint_at_slips(input, names, count);
    if (!uses_values(input, names, count) && !command_mentions(input, "{#}") &&
        !command_mentions(input, "JM_TASK"))
        console_say("the command has no {%s}, so a task gets its %s only as $JM_ITEM", names[0],
                    *names[0] ? "values" : "item");
}

static void add_arguments(const input_t *input)
{
    size_t count = input->call->operands.count;

    if (input->length + 1 == count)
        call_refuse(input->call, "there are no items after '" ITEMS_MARK "'");
    must(jm_spec_columns(input->spec, ITEM_COLUMN, 1));
    for (size_t i = input->length + 1; i < count; i++) {
        const char *item = input->words[i];

        if (strcmp(item, ITEMS_MARK) == 0)
            call_refuse(input->call,
                        "'" ITEMS_MARK "' is given twice: for every combination of "
                        "two lists, write --grid a=1,2 --grid b=x,y and use {a} and {b}");
        if (jm_spec_add_row(input->spec, &item) != JM_OK)
            console_fail(JM_INVALID, "item %zu: %s", i - input->length, jm_error());
    }
    hint_at_placeholders(input, ITEM_COLUMN, 1);
}

static void add_lines(const input_t *input, const char *path)
{
    fault_t fault = {0};
    lines_t *lines = lines_open(path, &fault);
    bool has_items = false;
    size_t fence_line = 0;

    must(jm_spec_columns(input->spec, ITEM_COLUMN, 1));
    for (const char *line; lines && (line = lines_next(lines, &fault));) {
        jm_status_t status = *line ? jm_spec_add_row(input->spec, &line) : JM_OK;

        if (status != JM_OK)
            console_fail(status, "%s line %zu: %s", lines_name(lines), lines_number(lines),
                         jm_error());
        has_items |= *line != '\0';
        if (!fence_line && lines_is_fence(line))
            fence_line = lines_number(lines);
    }
    if (fault.kind)
        console_fail_with(&fault);
    if (!has_items)
        console_fail(JM_INVALID, "%s is empty, so there are no tasks", lines_name(lines));
    if (fence_line)
        console_say("%s line %zu looks like a Markdown fence, and is a task like the others",
                    lines_name(lines), fence_line);
    lines_close(&lines);
    hint_at_placeholders(input, ITEM_COLUMN, 1);
}

/* A table without a header would else lose its first row, and fill in nothing. */
static void check_columns_used(const input_t *input, const table_file_t *table)
{
    size_t count;
    const char *const *columns = table_file_columns(table, &count);
    const char *list = "";

    if (uses_values(input, columns, count))
        return;
    for (size_t i = 0; i < MIN(count, COLUMNS_SHOWN); i++)
        list = arena_format(&input->call->arena, "%s {%.60s}", list, columns[i]);
    for (size_t i = 0; i < input->braces.count; i++)
        if (!*input->braces.names[i] || braces_is_word(input->braces.names[i]))
            console_fail(JM_INVALID,
                         "%s has no column for {%s}: its header, line %zu, gives%s%s. Use those, "
                         "or add a header that names the columns",
                         table_file_name(table), input->braces.names[i],
                         table_file_header_line(table), list, count > COLUMNS_SHOWN ? " ..." : "");
}

static bool is_sum_label(const char *cell)
{
    size_t length = strcspn(cell, ":");

    for (const char *const *label = WORDS("total", "totals", "grand total", "sum"); *label; label++)
        if (strlen(*label) == length && strncasecmp(cell, *label, length) == 0)
            return true;
    return false;
}

static void add_table(const input_t *input, const char *path)
{
    fault_t fault = {0};
    table_file_t *table = table_file_open(path, &input->braces, &fault);
    size_t count, rows = 0;
    bool ends_with_sums = false;

    if (!table)
        console_fail_with(&fault);
    const char *const *columns = table_file_columns(table, &count);

    check_columns_used(input, table);
    must(jm_spec_columns(input->spec, columns, count));
    for (const char *const *values; (values = table_file_next(table, &fault)); rows++) {
        must(jm_spec_add_row(input->spec, values));
        ends_with_sums = is_sum_label(values[0]);
    }
    if (fault.kind)
        console_fail_with(&fault);
    if (rows == 0)
        console_fail(JM_INVALID, "%s has a header (line %zu) and no rows, so there are no tasks",
                     table_file_name(table), table_file_header_line(table));
    if (table_file_is_titled(table))
        console_say("%s: line %zu is the header, and the text above it is left out",
                    table_file_name(table), table_file_header_line(table));
    if (table_file_may_have_units(table))
        console_say("the first row of %s has text where the next has numbers, and is task 1: "
                    "if it gives units, remove it",
                    table_file_name(table));
    if (ends_with_sums)
        console_say("the last row of %s looks like a total, and is task %zu",
                    table_file_name(table), rows);
    hint_at_placeholders(input, columns, count);
    table_file_close(&table);
}

static void hint_at_grid(const input_t *input)
{
    call_t *call = input->call;
    const char **names = arena_alloc(&call->arena, call->flags.count * sizeof *names);
    size_t count = 0;

    for (size_t i = 0; i < call->flags.count; i++) {
        const char *value = call->flags.at[i].value;

        if (strcmp(call->flags.at[i].flag->name, "grid") == 0)
            names[count++] = arena_format(&call->arena, "%.*s", (int)strcspn(value, "="), value);
    }
    if (count > 0)
        hint_at_placeholders(input, names, count);
}

jm_spec_t *job_input_read(call_t *call)
{
    input_t input = {call, jm_spec_new(), call->operands.at, job_input_command_length(call), {0}};

    input.braces = braces_find(&call->arena, input.words, input.length);
    check_one_source(&input);
    check_command(&input);
    job_input_set_options(call, input.spec);
    set_command(&input);
    if (input.length < call->operands.count)
        add_arguments(&input);
    else if (call_flag(call, "each-line"))
        add_lines(&input, call_flag(call, "each-line"));
    else if (call_flag(call, "table"))
        add_table(&input, call_flag(call, "table"));
    else
        hint_at_grid(&input);
    return input.spec;
}
