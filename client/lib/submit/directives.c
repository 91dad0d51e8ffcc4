#include "client/lib/submit/directives.h"

#include "client/lib/connection/error.h"
#include "client/lib/software/find.h"
#include "client/lib/submit/environment.h"
#include "common/base/text.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MARK "#SBATCH"
#define BLANKS " \t\r\v\f"
#define SHELL_SIGNS "\n;&|<>()`"
#define HEAD_LIMIT MIB

/* Without a version, as in python3.11. */
static const char *const INTERPRETERS[] = {"sh",   "bash",   "dash", "zsh",     "ksh",   "csh",
                                           "tcsh", "python", "perl", "Rscript", "julia", NULL};

/* Their flags after which no script's name follows. */
static const char *const INLINE_FLAGS = "cm";

static const char *const OTHER_MARKS[] = {"#PBS", "#$", "#BSUB", NULL};

static bool has_mark(const char *line, const char *mark)
{
    return strncmp(line, mark, strlen(mark)) == 0 && strchr(BLANKS "-", line[strlen(mark)]);
}

/* Takes a word off the line, as sbatch reads one. False if its quote is not closed. */
static bool word_take(char **line, char **word)
{
    char *at = *line, *out = *word = at, quote = 0;

    for (; *at && (quote || !strchr(BLANKS "#", *at)); at++) {
        if (*at == '\\' && at[1])
            *out++ = *++at;
        else if (quote ? *at == quote : *at == '"' || *at == '\'')
            quote = (char)(quote ? 0 : *at);
        else
            *out++ = *at;
    }
    *line = *at && *at != '#' ? at + 1 : at + strlen(at);
    *out = '\0';
    return !quote;
}

/* Up to a NULL, or a comment. Takes the line apart. */
static bool words_split(arena_t *arena, char *line, char ***words)
{
    char **next = *words = arena_alloc(arena, (strlen(line) / 2 + 2) * sizeof *next);
    bool closed = true;

    while (*(line += strspn(line, BLANKS)) && *line != '#')
        closed = word_take(&line, next++);
    *next = NULL;
    return closed;
}

static const char *program_find(draft_t *draft, const char *program)
{
    software_t software = {&draft->arena, .variables = draft_variables(draft)};

    return strchr(program, '/') ? program : program_search(&software, program);
}

/* The file that the command runs: its program, or what an interpreter is given. May be NULL. */
static const char *script_find(draft_t *draft, char *const *words)
{
    char *name = arena_string(&draft->arena, basename(words[0]));

    for (size_t end = strlen(name); end > 0 && strchr("0123456789.", name[end - 1]);)
        name[--end] = '\0';
    if (!text_is_among(name, INTERPRETERS))
        return program_find(draft, words[0]);
    for (words++; *words && **words && strchr("-+", **words); words++) {
        bool is_long = (*words)[1] == '-';

        if (!is_long && strpbrk(*words, INLINE_FLAGS))
            return NULL;
        words += !is_long && strpbrk(*words, "oO") && words[1] && strstr(name, "sh");
    }
    return *words;
}

/* NULL for what is no readable file, or begins as no script with directives does. */
static char *head_read(arena_t *arena, const char *path)
{
    struct stat status;
    char first[8] = "", *head = NULL;
    bool is_file = path && stat(path, &status) == 0 && S_ISREG(status.st_mode);
    int fd = is_file ? open(path, O_RDONLY | O_CLOEXEC) : -1;

    if (fd < 0)
        return NULL;
    if (read(fd, first, sizeof first - 1) > 0 && *first != '\x7f') {
        size_t size = MIN((size_t)status.st_size, HEAD_LIMIT);

        head = arena_alloc(arena, size + 1);

        ssize_t got = pread(fd, head, size, 0);

        head[MAX(got, 0)] = '\0';
    }
    close(fd);
    return head;
}

static bool is_other_directive(const char *line)
{
    for (const char *const *mark = OTHER_MARKS; *mark; mark++)
        if (has_mark(line, *mark) &&
            line[strlen(*mark) + strspn(line + strlen(*mark), BLANKS)] == '-')
            return true;
    return false;
}

static void line_name(draft_t *draft, const char *path, unsigned number, const char *line,
                      const char *fate)
{
    draft_notice(draft, "%s line %u: '%.*s' %s", path, number, (int)MIN(strcspn(line, "\r"), 200),
                 line, fate);
}

/* A CR alone ends a line only in a text without LF, since a shell takes it for part of one. */
static char *line_ends_unify(char *text)
{
    for (char *end = strchr(text, '\n') ? NULL : text; end && (end = strchr(end, '\r'));)
        *end = '\n';
    return text;
}

static bool lines_read(draft_t *draft, char *text, directives_t *found)
{
    bool in_header = true, late_is_named = false;

    if (strstr(line_ends_unify(text), "\n" MARK)) /* sbatch passes the whole environment */
        environment_name_missing(draft, text);
    text += text_after_bom(text) - text;
    for (unsigned number = 1; text; number++) {
        char *line = strsep(&text, "\n");
        const char *start = line + strspn(line, BLANKS);
        directive_t directive = {.line = number};

        in_header &= !*start || *start == '#';
        if (in_header && has_mark(line, MARK)) {
            if (!words_split(&draft->arena, line + strlen(MARK), &directive.words))
                return error_set(FAULT_INPUT, "%s line %u: a quote is not closed", found->path,
                                 number);
            VECTOR_PUSH(found->lines, directive);
        } else if (in_header && has_mark(start, MARK)) {
            line_name(draft, found->path, number, start, "is indented, so it is only a comment");
        } else if (in_header && is_other_directive(line)) {
            line_name(draft, found->path, number, line,
                      "has no meaning here: only " MARK " lines are read");
        } else if (!late_is_named && has_mark(line, MARK)) {
            line_name(draft, found->path, number, line,
                      "is after the first command, so it and later ones are only comments");
            late_is_named = true;
        }
    }
    return true;
}

/* A --shell script counts as the command that it is, if it is only one. */
static bool shell_script_read(draft_t *draft, directives_t *found)
{
    char *script = arena_string(&draft->arena, draft->spec.argv[0]), **words;

    script += strspn(script, BLANKS "\n");
    if (*script == '#') {
        found->path = "the script";
        return lines_read(draft, script, found);
    }

    char *end = script + strcspn(script, SHELL_SIGNS);
    bool is_simple = !end[strspn(end, BLANKS "\n;")];

    *end = '\0';
    words_split(&draft->arena, script, &words);
    found->path = *words ? script_find(draft, words) : NULL;

    char *head = head_read(&draft->arena, found->path);

    if (head && !is_simple && strstr(head, "\n" MARK))
        draft_notice(draft,
                     "the " MARK " lines of %s are not read, since it is not the whole command",
                     found->path);
    return !head || !is_simple || lines_read(draft, head, found);
}

bool directives_read(draft_t *draft, directives_t *found)
{
    if (draft->spec.shell)
        return shell_script_read(draft, found);

    size_t size = draft->spec.n_argv * sizeof(char *);
    char **words =
        memcpy(arena_alloc(&draft->arena, size + sizeof(char *)), draft->spec.argv, size);

    words[draft->spec.n_argv] = NULL;
    found->path = script_find(draft, words);

    char *head = head_read(&draft->arena, found->path);

    return !head || lines_read(draft, head, found);
}
