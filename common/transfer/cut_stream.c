#include "common/transfer/cut_stream.h"

#include <stdlib.h>
#include <string.h>

#define BEFORE_COUNT "\n[jm: "
#define AFTER_COUNT " bytes of this attempt's output were dropped here]\n"

void cut_line_add(bytes_t *text, uint64_t dropped)
{
    bytes_format(text, BEFORE_COUNT "%lu" AFTER_COUNT, dropped);
}

/* Returns the line's length, or 0 if the text does not start with one. */
static size_t line_parse(const char *text, size_t size, uint64_t *dropped)
{
    char line[sizeof BEFORE_COUNT AFTER_COUNT + 20] = {0}, *after;

    memcpy(line, text, MIN(size, sizeof line - 1));
    *dropped = strtoull(line + strlen(BEFORE_COUNT), &after, 10);
    if (strncmp(line, BEFORE_COUNT, strlen(BEFORE_COUNT)) != 0 ||
        strncmp(after, AFTER_COUNT, strlen(AFTER_COUNT)) != 0)
        return 0;
    return (size_t)(after - line) + strlen(AFTER_COUNT);
}

bool cut_rest_add(bytes_t *rest, const char *text, size_t size, uint64_t seen)
{
    uint64_t dropped;

    if (seen <= CUT_START || size <= CUT_START)
        return false;

    size_t line = line_parse(text + CUT_START, size - CUT_START, &dropped);

    if (!line)
        return false;

    uint64_t gap_end = CUT_START + dropped;
    size_t from = MIN(CUT_START + line + (seen - MIN(seen, gap_end)), size);

    if (seen < gap_end)
        cut_line_add(rest, gap_end - seen);
    bytes_append(rest, text + from, size - from);
    return true;
}
