#include "client/cli/input/job_input.h"

#include "client/cli/input/lists.h"
#include "client/cli/input/shell_hint.h"
#include "client/cli/input/slips.h"
#include "client/cli/tables/table_file.h"
#include "common/base/text.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define COLUMNS_SHOWN 8

typedef struct {
    call_t *call;
    jm_spec_t *spec;
    char **words;
    size_t length; /* of the command, among the words */
    slips_t slips;
} input_t;

size_t job_input_command_length(const call_t *call)
{
    size_t length = 0;

    while (length < call->operands.count && !lists_is_mark(call->operands.at[length]))
        length++;
    return length;
}

static void check_one_source(const input_t *input)
{
    static const char *const SOURCES[] = {"--array", "--grid", "--each-line", "--table"};
    const char *first =
        input->length < input->call->operands.count ? input->words[input->length] : NULL;

    for (size_t i = 0; i < COUNT_OF(SOURCES); i++) {
        if (!call_flag(input->call, SOURCES[i] + 2))
            continue;
        if (first)
            call_refuse(
                input->call,
                "%s and %s both make tasks: give one, or a ::: or --grid for each list to combine",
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

static void check_placeholders(const input_t *input, const char *const *names, size_t count)
{
    slips_check(&input->slips, names, count);
    if (count > 0)
        slips_check_items_used(&input->slips, names, count, false);
}

/* Items that are typed as one list may be there only to be counted, or read from $JM_ITEM. */
static void add_lists(const input_t *input)
{
    call_t *call = input->call;
    char **words = input->words + input->length;
    size_t count = lists_add(call, input->spec, words, call->operands.count - input->length);
    const char **names = lists_names(&call->arena, count);

    slips_check(&input->slips, names, count);
    slips_check_items_used(&input->slips, names, count, count > 1 || strcmp(*words, ":::") != 0);
}

static void add_lines(const input_t *input, const char *path)
{
    lists_add_lines(input->spec, path);
    check_placeholders(input, WORDS(""), 1);
}

/* A table without a header would else lose its first row, and fill in nothing. */
static void check_columns_used(const input_t *input, const table_file_t *table)
{
    size_t count;
    const char *const *columns = table_file_columns(table, &count);
    const char *list = "";

    if (slips_uses_values(&input->slips, columns, count))
        return;
    for (size_t i = 0; i < MIN(count, COLUMNS_SHOWN); i++)
        list = arena_format(&input->call->arena, "%s {%.60s}", list, columns[i]);
    for (size_t i = 0; i < input->slips.braces.count; i++)
        if (!*input->slips.braces.names[i] || braces_is_word(input->slips.braces.names[i]))
            console_fail(JM_INVALID,
                         "%s has no column for {%s}: its header, line %zu, gives%s%s. Use those, "
                         "or add a header that names the columns",
                         table_file_name(table), input->slips.braces.names[i],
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
    table_file_t *table = table_file_open(path, &input->slips.braces, &fault);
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
    check_placeholders(input, columns, count);
    table_file_close(&table);
}

static void check_counted(const input_t *input)
{
    call_t *call = input->call;
    const char **names = arena_alloc(&call->arena, call->flags.count * sizeof *names);
    size_t count = 0;

    for (size_t i = 0; i < call->flags.count; i++) {
        const char *value = call->flags.at[i].value;

        if (strcmp(call->flags.at[i].flag->name, "grid") == 0)
            names[count++] = arena_format(&call->arena, "%.*s", (int)strcspn(value, "="), value);
    }
    if (call_flag(call, "array"))
        slips_check(&input->slips, WORDS(""), 1);
    else
        check_placeholders(input, names, count);
}

jm_spec_t *job_input_read(call_t *call)
{
    input_t input = {call, jm_spec_new(), call->operands.at, job_input_command_length(call), {0}};

    input.slips = slips_begin(call, input.length);
    check_one_source(&input);
    check_command(&input);
    job_input_set_options(call, input.spec);
    set_command(&input);
    if (input.length < call->operands.count)
        add_lists(&input);
    else if (call_flag(call, "each-line"))
        add_lines(&input, call_flag(call, "each-line"));
    else if (call_flag(call, "table"))
        add_table(&input, call_flag(call, "table"));
    else
        check_counted(&input);
    return input.spec;
}

/* A file or pipe gets the very bytes, so that a shell can run them. */
static bool command_print(void *to_terminal, const char *text)
{
    if (*(bool *)to_terminal)
        console_print("%s", text);
    else
        puts(text);
    return !ferror(stdout);
}

void job_input_show(call_t *call, const jm_spec_t *spec)
{
    bool to_terminal = isatty(STDOUT_FILENO);
    jm_status_t status = jm_dry_run(call_connect(call, 0), spec, command_print, &to_terminal);

    if (fflush(stdout) != 0 || ferror(stdout))
        console_fail(JM_FAILED, "cannot write the commands: %m");
    must(status);
}
