#include "client/lib/attach/ignore_file.h"

#include "client/lib/connection/error.h"
#include "common/base/fs.h"
#include "common/base/text.h"

#include <iconv.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define IGNORE_FILE_LIMIT MIB
#define BLANKS " \t"

/* UTF-16 is what `>` writes in Windows PowerShell. NULL if it is not text. */
static char *text_decode(arena_t *arena, const bytes_t *bytes)
{
    char *from = (char *)bytes->at;
    size_t left = bytes->count, room = 2 * left;

    if (strncmp(from, "\xFF\xFE", 2) != 0 && strncmp(from, "\xFE\xFF", 2) != 0)
        return strlen(from) == left ? arena_string(arena, from) : NULL;

    char *text = arena_alloc(arena, room + 1), *end = text;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");

    if ((intptr_t)converter == -1)
        return NULL;
    iconv(converter, &from, &left, &end, &room);
    iconv_close(converter);
    *end = '\0';
    return left == 0 && text + strlen(text) == end ? text : NULL;
}

/* Blanks at either end count only after a backslash. */
static char *line_trim(char *line)
{
    char *start = (char *)text_after_bom(line);

    start += strspn(start, BLANKS);

    char *end = start;

    for (char *next = start; *next; next++) {
        bool escaped = *next == '\\' && next[1];

        next += escaped;
        if (escaped || !strchr(BLANKS, *next))
            end = next + 1;
    }
    *end = '\0';
    return start;
}

static char *line_next(char **rest)
{
    char *end = *rest + strcspn(*rest, "\r\n");
    bool is_crlf = strncmp(end, "\r\n", 2) == 0;
    char *line = strsep(rest, "\r\n");

    if (is_crlf)
        ++*rest;
    return line;
}

static bool text_parse(arena_t *arena, const char *path, char *text, patterns_t *patterns)
{
    VECTOR(pattern_t) found = {0};
    bool sound = true;

    for (size_t number = 1; sound && text; number++) {
        const char *line = line_trim(line_next(&text));

        if (*line == '#' || !line[strspn(line, "!/")])
            continue;
        VECTOR_RESERVE(found, 1);
        sound = pattern_parse(arena, line, &found.at[found.count++], error_fault()) ||
                error_prefix("'%s' line %zu", path, number);
    }
    if (sound && found.count)
        *patterns =
            (patterns_t){arena_copy(arena, found.at, found.count * sizeof *found.at), found.count};
    free(found.at);
    return sound;
}

bool ignore_file_read(arena_t *arena, const char *path, patterns_t *patterns)
{
    struct stat status;
    bytes_t bytes = {0};

    *patterns = (patterns_t){0};
    if (lstat(path, &status) != 0)
        return true;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return error_set(FAULT_INPUT, "cannot read '%s': it is not a file", path);

    bool read = fs_read_file(path, IGNORE_FILE_LIMIT, &bytes, error_fault());
    char *text = read ? text_decode(arena, &bytes) : NULL;

    free(bytes.at);
    if (read && !text)
        return error_set(FAULT_INPUT, "'%s' is not text: save it as UTF-8", path);
    return read && text_parse(arena, path, text, patterns);
}
