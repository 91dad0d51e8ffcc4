#include "client/cli/output/csv_cell.h"

#include "common/base/mem.h"

#include <csv.h>
#include <stdbool.h>
#include <string.h>

static bool is_number(const char *value)
{
    char *end;

    strtod(value, &end);
    return end != value && !*end && !value[strspn(value, "0123456789+-.eE")];
}

void csv_cell_write(FILE *to, const char *value)
{
    const char *start = value + strspn(value, " \t\r\n");
    size_t size = strlen(value);

    if (*start && strchr("=+-@", *start) && !is_number(start)) {
        char *text = mem_format("'%s", value);

        csv_fwrite(to, text, size + 1);
        free(text);
    } else if (strpbrk(value, ",;\"\t\r\n ")) {
        csv_fwrite(to, value, size);
    } else {
        fputs(value, to);
    }
}
