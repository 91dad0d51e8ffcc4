#include "client/lib/attach/typed_pattern.h"

#include "client/lib/connection/error.h"
#include "common/files/file_path.h"
#include "common/files/patterns.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#define PATTERNS_LIMIT 10000U

char *typed_pattern_within(arena_t *arena, const char *folder, const char *text)
{
    bool negated = *text == '!';
    const char *rest = file_path_within(folder, text + negated);

    return rest && *rest ? arena_format(arena, "%s/%s", negated ? "!" : "", rest) : NULL;
}

static bool has_brace(const char *text)
{
    for (; *text && *text != '{'; text++)
        text += *text == '\\' && text[1];
    return strchr(text, '}');
}

bool typed_pattern_add(arena_t *arena, texts_t *list, const char *text)
{
    char here[PATH_MAX];
    char *taken = getcwd(here, sizeof here) ? typed_pattern_within(arena, here, text) : NULL;
    pattern_t pattern;

    taken = taken ?: arena_string(arena, text);
    /* It would match nothing, and as --results lose the files that it was meant for. */
    if (has_brace(taken))
        return error_set(FAULT_INPUT,
                         "'%s': a pattern has no placeholders or lists in braces. Use * or several "
                         "patterns, or write \\{ for a brace",
                         text);
    if (list->count == PATTERNS_LIMIT)
        return error_set(FAULT_INPUT, "there can be at most %u patterns", PATTERNS_LIMIT);
    if (!pattern_parse(arena, taken, &pattern, error_fault()))
        return false;
    VECTOR_PUSH(*list, taken);
    return true;
}
