/* Any text as a time, a size and a count, and any bytes made safe to show. */
#include "common/base/units.h"
#include "common/base/text.h"
#include "tests/fuzz/support/fuzz.h"

#include <jansson.h>
#include <stdlib.h>

static void units_read(const char *text)
{
    int64_t duration;
    uint64_t number;
    fault_t fault;

    if (units_parse_duration(text, &duration, &fault))
        require(duration >= 0 && *units_duration(duration).text);
    if (units_parse_size(text, &number, &fault))
        require(*units_size(number).text);
    if (units_parse_count(text, 2, 1000, &number, &fault))
        require(number >= 2 && number <= 1000);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = input_text(data, size);
    arena_t arena = {0};
    json_t *valid = json_string(text_to_utf8(&arena, data, size));
    const char *shown = text_for_terminal(&arena, data, size);

    units_read(text);
    require(valid && text_fit(shown, text_width(shown)) <= 4 * size);
    for (const char *c = shown; *c; c++)
        require((unsigned char)*c >= ' ' && *c != 0x7f);
    json_decref(valid);
    arena_clear(&arena);
    free(text);
    return 0;
}
