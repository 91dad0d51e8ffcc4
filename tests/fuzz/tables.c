/* Any bytes as a --table and as an --each-line file. */
#include "client/lib/input/table_file.h"
#include "common/base/lines.h"
#include "tests/fuzz/support/fuzz.h"

#include <string.h>

static void table_read(const char *path, size_t size)
{
    char *command = "{name} {Dose}";
    arena_t arena = {0};
    braces_t braces = braces_find(&arena, &command, 1);
    fault_t fault = {0};
    table_file_t *table = table_file_open(path, &braces, &fault);
    size_t rows = 0, count;

    for (const char *const *values; table && (values = table_file_next(table, &fault));) {
        const char *const *columns = table_file_columns(table, &count);

        require(++rows <= size && count > 0);
        for (size_t i = 0; i < count; i++)
            require(strlen(columns[i]) <= 3 * size + 32 && strlen(values[i]) <= 3 * size);
    }
    require(table || fault.kind);
    require(!fault.kind || *fault.text);
    table_file_close(&table);
    arena_clear(&arena);
}

static void lines_read(const char *path, size_t size)
{
    fault_t fault = {0};
    lines_t *lines = lines_open(path, &fault);

    for (const char *line; lines && (line = lines_next(lines, &fault));)
        require(!strchr(line, '\n') && lines_number(lines) <= size);
    require(!fault.kind || *fault.text);
    lines_close(&lines);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = input_file(data, size);

    table_read(path, size);
    lines_read(path, size);
    return 0;
}
