/* Any text as a --shell script. What the shell is given must not depend on a task's values. */
#include "client/lib/input/braces.h"
#include "common/task/shell_script.h"
#include "tests/fuzz/support/fuzz.h"

#include <stdlib.h>
#include <string.h>

static char *script_bind(arena_t *arena, char *script, const char *value)
{
    const char *names[] = {"", "name"}, *values[] = {value, value};
    placeholders_t placeholders = {{COUNT_OF(names), names, values}, "7", true};
    words_t variables = {0};
    const char *filled = placeholders_fill(arena, &placeholders, script);

    require(placeholders_occur(&placeholders, script) || strcmp(filled, script) == 0);

    char *bound = shell_script_bind(arena, script, &placeholders, SHELL_BASH, &variables);

    free(variables.at);
    return bound;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *script = input_text(data, size);
    arena_t arena = {0};
    const char *bound = script_bind(&arena, script, "plain");

    require(strcmp(bound, script_bind(&arena, script, "'\"; `x` $(y) {}\n")) == 0);
    require(strchr(script, '{') || strstr(script, "<<") || strcmp(bound, script) == 0);
    require(braces_find(&arena, &script, 1).count <= 2 * size);
    arena_clear(&arena);
    free(script);
    return 0;
}
