#include "common/base/text.h"

#include <ctype.h>
#include <locale.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#define LAST_CODE_POINT 0x10FFFF
#define GUESS_LIMIT 40
#define BOM "\xEF\xBB\xBF"

typedef struct {
    size_t size; /* 0 if the bytes are not UTF-8 */
    int width;   /* negative if it is not printable */
} character_t;

static locale_t utf8_locale;

static void load_utf8_locale(void)
{
    utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

/* These reorder the rest of a line. */
static bool is_direction_control(wchar_t code)
{
    return (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

static character_t character_at(const char *text, size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    unsigned char first = (unsigned char)*text;

    if (first < 0x80)
        return (character_t){first != 0, first >= ' ' && first != 0x7F ? 1 : -1};
    pthread_once(&once, load_utf8_locale);
    locale_t before = uselocale(utf8_locale);
    mbstate_t state = {0};
    wchar_t code = 0;
    size_t length = mbrtowc(&code, text, size, &state);
    character_t found = {0, -1};

    if (length <= size && code <= LAST_CODE_POINT)
        found = (character_t){length, is_direction_control(code) ? -1 : wcwidth(code)};
    uselocale(before);
    return found;
}

static size_t replace_for_json(char *out, unsigned char byte)
{
    (void)byte;
    return (size_t)(stpcpy(out, "\xEF\xBF\xBD") - out);
}

static size_t replace_for_terminal(char *out, unsigned char byte)
{
    const char *name = byte == '\n' ? "\\n" : byte == '\t' ? "\\t" : byte == '\r' ? "\\r" : NULL;

    return name ? (size_t)(stpcpy(out, name) - out) : (size_t)snprintf(out, 5, "\\x%02x", byte);
}

static char *rewrite(arena_t *arena, const char *text, size_t size, bool printable_only)
{
    char *result = arena_alloc(arena, 4 * size + 1);
    char *out = result;

    for (size_t at = 0; at < size;) {
        character_t next = character_at(text + at, size - at);

        if (next.size > 0 && (next.width >= 0 || !printable_only)) {
            out = mempcpy(out, text + at, next.size);
            at += next.size;
        } else {
            unsigned char byte = (unsigned char)text[at++];

            out += printable_only ? replace_for_terminal(out, byte) : replace_for_json(out, byte);
        }
    }
    *out = '\0';
    return result;
}

char *text_to_utf8(arena_t *arena, const void *bytes, size_t size)
{
    return rewrite(arena, bytes, size, false);
}

char *text_for_terminal(arena_t *arena, const void *bytes, size_t size)
{
    return rewrite(arena, bytes, size, true);
}

/* Goes as far as `limit` columns allow; returns the bytes and leaves the columns in *width. */
static size_t measure(const char *text, size_t limit, size_t *width)
{
    size_t size = strlen(text);
    size_t at = 0;

    for (*width = 0; at < size;) {
        character_t next = character_at(text + at, size - at);
        size_t columns = next.width < 0 ? 1 : (size_t)next.width;

        if (*width + columns > limit)
            break;
        *width += columns;
        at += MAX(next.size, 1);
    }
    return at;
}

size_t text_width(const char *text)
{
    size_t width;

    measure(text, SIZE_MAX, &width);
    return width;
}

size_t text_fit(const char *text, size_t columns)
{
    size_t width;

    return measure(text, columns, &width);
}

const char *text_after_bom(const char *text)
{
    return text + (strncmp(text, BOM, strlen(BOM)) == 0 ? strlen(BOM) : 0);
}

bool text_is_among(const char *text, const char *const *list)
{
    while (*list && strcmp(*list, text) != 0)
        list++;
    return *list;
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, changes and swaps of neighbours each count one. */
static size_t edit_distance(const char *a, size_t a_size, const char *b, size_t b_size)
{
    size_t cost[GUESS_LIMIT + 1][GUESS_LIMIT + 1];

    for (size_t i = 0; i <= a_size; i++)
        for (size_t j = 0; j <= b_size; j++) {
            size_t best = MAX(i, j);

            if (i > 0 && j > 0)
                best = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1,
                           cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    return cost[a_size][b_size];
}

void text_guess_offer(text_guess_t *guess, const char *choice)
{
    size_t typed_size = strlen(guess->typed);
    size_t choice_size = strlen(choice);

    if (typed_size > GUESS_LIMIT || choice_size > GUESS_LIMIT)
        return;
    size_t distance = edit_distance(guess->typed, typed_size, choice, choice_size);
    bool begins_it = typed_size >= 3 && strncasecmp(guess->typed, choice, typed_size) == 0;

    if (begins_it)
        distance = MIN(distance, 1);
    if (distance <= (typed_size + 1) / 3 && (!guess->best || distance < guess->distance)) {
        guess->best = choice;
        guess->distance = distance;
    }
}

static bool needs_quotes(const char *word)
{
    if (!*word || *word == '#' || (strchr(word, '{') && (strchr(word, ',') || strstr(word, ".."))))
        return true;
    for (; *word; word++)
        if (isascii(*word) && !isalnum((unsigned char)*word) && !strchr("_-+=/.,:@%{}#", *word))
            return true;
    return false;
}

const char *text_quoted(arena_t *arena, const char *word)
{
    if (!needs_quotes(word))
        return word;
    char *quoted = arena_alloc(arena, 4 * strlen(word) + 3);
    char *end = stpcpy(quoted, "'");

    for (; *word; word++)
        end = *word == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, word, 1);
    stpcpy(end, "'");
    return quoted;
}

const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
