/* A scanner for POSIX shell quoting, with a function for each context. It copies the script, and
 * needs to know no more of the grammar than where each context ends. */
#include "common/task/shell_script.h"

#include "common/base/text.h"

#include <stdlib.h>
#include <string.h>

#define NESTING_LIMIT 64
#define WORD_ENDS " \t\n;&|<>()"

typedef struct {
    char *delimiter;
    bool strips_tabs, literal;
} here_document_t;

typedef struct {
    arena_t *arena;
    const placeholders_t *placeholders;
    unsigned flags;
    bool *used; /* for each term */
    const char *at;
    bytes_t out;
    unsigned depth;
    VECTOR(here_document_t) pending; /* their bodies start after the next newline */
    const char *end_word;            /* replaces quoted delimiters; is nowhere in the script */
} scanner_t;

typedef enum {
    BARE,
    QUOTED,   /* between double quotes */
    DOCUMENT, /* in a here-document or arithmetic: as QUOTED, but a quote is an ordinary byte */
} quoting_t;

// NOLINTBEGIN(misc-no-recursion): contexts nest, to NESTING_LIMIT at most
static void scan_commands(scanner_t *self, bool in_parentheses);
static void scan_piece(scanner_t *self, quoting_t quoting);

static void emit(scanner_t *self, const char *text)
{
    bytes_append(&self->out, text, strlen(text));
}

static void copy(scanner_t *self, size_t most)
{
    size_t length = strnlen(self->at, most);

    bytes_append(&self->out, self->at, length);
    self->at += length;
}

static bool looking_at(const scanner_t *self, const char *text)
{
    return strncmp(self->at, text, strlen(text)) == 0;
}

static bool is_placeholder(const scanner_t *self, const char *text)
{
    return placeholders_match(self->placeholders, text).length > 0;
}

static void bind_term(scanner_t *self, size_t term, const char *before, const char *after,
                      bool is_bare)
{
    if (self->flags & SHELL_READABLE) {
        const char *value = placeholders_term(self->arena, self->placeholders, term);
        const char *quoted = text_quoted(self->arena, value);

        if (is_bare || quoted == value) {
            emit(self, quoted);
            return;
        }
    }
    emit(self, arena_format(self->arena, "%s${" SHELL_VALUE_PREFIX "%zu}%s", before, term, after));
    self->used[term] = true;
}

static bool bind_terms(scanner_t *self, const char *before, const char *after, bool is_bare)
{
    placeholder_t found = placeholders_match(self->placeholders, self->at);

    for (size_t i = 0; i < found.count; i++) {
        emit(self, i > 0 ? " " : "");
        bind_term(self, found.first + i, before, after, is_bare);
    }
    self->at += found.length;
    return found.length > 0;
}

static bool bind_placeholder(scanner_t *self, const char *before, const char *after)
{
    return bind_terms(self, before, after, false);
}

/* ${name} is a shell's even where this shell does not expand it; ${} is nothing to any shell. */
static bool at_parameter(const scanner_t *self)
{
    return looking_at(self, "${") && !looking_at(self, "${}");
}

static void scan_single_quotes(scanner_t *self)
{
    copy(self, 1);
    while (*self->at && *self->at != '\'')
        if (!bind_placeholder(self, "'\"", "\"'"))
            copy(self, at_parameter(self) ? 2 : 1);
    copy(self, 1);
}

/* Bash's $'...', in which a backslash escapes. */
static void scan_escaping_quotes(scanner_t *self)
{
    copy(self, 2);
    while (*self->at && *self->at != '\'')
        if (!bind_placeholder(self, "'\"", "\"$'"))
            copy(self, *self->at == '\\' || at_parameter(self) ? 2 : 1);
    copy(self, 1);
}

static void scan_double_quotes(scanner_t *self)
{
    copy(self, 1);
    while (*self->at && *self->at != '"')
        scan_piece(self, QUOTED);
    copy(self, 1);
}

static void scan_parameter(scanner_t *self, quoting_t quoting)
{
    copy(self, 2);
    while (*self->at && *self->at != '}') {
        if (*self->at == '"')
            scan_double_quotes(self);
        else if (!bind_placeholder(self, "\"", "\"")) /* unquoted, it could be a pattern */
            scan_piece(self, quoting);
    }
    copy(self, 1);
}

static void scan_arithmetic(scanner_t *self)
{
    copy(self, 3);
    for (unsigned open = 2; *self->at && open > 0;) {
        open += *self->at == '(';
        open -= *self->at == ')';
        scan_piece(self, DOCUMENT);
    }
}

static scanner_t scanner_nested(const scanner_t *self, const char *text)
{
    return (scanner_t){.arena = self->arena,
                       .placeholders = self->placeholders,
                       .flags = self->flags,
                       .used = self->used,
                       .at = text,
                       .depth = self->depth,
                       .end_word = self->end_word};
}

static char *scanner_finish(scanner_t *self)
{
    bytes_append(&self->out, "", 1);
    char *text = arena_copy(self->arena, self->out.at, self->out.count);
    free(self->out.at);
    free(self->pending.at);
    return text;
}

/* The shell takes one layer of backslashes off and then reads a script, so the same is done here
 * and the layer is put back. */
static void scan_backticks(scanner_t *self, quoting_t quoting)
{
    const char *escaped = quoting == QUOTED ? "$`\\\"" : "$`\\";
    bytes_t script = {0};

    copy(self, 1);

    const char *start = self->at;

    for (; *self->at && *self->at != '`'; self->at++) {
        if (self->at[0] == '\\' && self->at[1] && strchr(escaped, self->at[1]))
            self->at++;
        bytes_append(&script, self->at, 1);
    }
    bytes_append(&script, "", 1);
    scanner_t inner = scanner_nested(self, (char *)script.at);
    scan_commands(&inner, false);

    const char *bound = scanner_finish(&inner);
    bool unchanged = strcmp(bound, (char *)script.at) == 0;

    if (unchanged)
        bytes_append(&self->out, start, (size_t)(self->at - start));
    for (const char *at = bound; !unchanged && *at; at++) {
        emit(self, strchr(escaped + 1, *at) ? "\\" : "");
        bytes_append(&self->out, at, 1);
    }
    free(script.at);
    copy(self, 1);
}

static void scan_dollar(scanner_t *self, quoting_t quoting)
{
    if (looking_at(self, "$((")) {
        scan_arithmetic(self);
    } else if (looking_at(self, "$(")) {
        copy(self, 2);
        scan_commands(self, true);
    } else if (at_parameter(self)) {
        scan_parameter(self, quoting);
    } else if (looking_at(self, "$'") && quoting == BARE && self->flags & SHELL_BASH) {
        scan_escaping_quotes(self);
    } else {
        emit(self, is_placeholder(self, self->at + 1) ? "\\" : "");
        copy(self, looking_at(self, "$$") ? 2 : 1);
    }
}

/* Bare, a backslash escapes the brace. Within quotes it is a backslash, and must stay one. */
static void scan_backslash(scanner_t *self, quoting_t quoting)
{
    bool stands_alone = quoting != BARE && is_placeholder(self, self->at + 1);

    emit(self, stands_alone ? "\\" : "");
    copy(self, stands_alone ? 1 : 2);
}

/* One byte, or one whole construct that starts here. */
static void scan_piece(scanner_t *self, quoting_t quoting)
{
    const char *quote = quoting == BARE ? "\"" : "";

    if (++self->depth > NESTING_LIMIT)
        copy(self, SIZE_MAX / 2);
    else if (*self->at == '\\')
        scan_backslash(self, quoting);
    else if (*self->at == '$')
        scan_dollar(self, quoting);
    else if (*self->at == '`')
        scan_backticks(self, quoting);
    else if (*self->at == '\'' && quoting == BARE)
        scan_single_quotes(self);
    else if (*self->at == '"' && quoting == BARE)
        scan_double_quotes(self);
    else if (!bind_terms(self, quote, quote, quoting == BARE))
        copy(self, 1);
    self->depth--;
}

/* Takes a word off the script and returns it without its quoting. */
static char *take_delimiter(scanner_t *self, bool *quoted)
{
    bytes_t word = {0};

    for (char quote = 0; *self->at && (quote || !strchr(WORD_ENDS, *self->at)); self->at++) {
        if (quote ? *self->at == quote : *self->at == '\'' || *self->at == '"') {
            quote = (char)(quote ? 0 : *self->at);
            *quoted = true;
            continue;
        }
        if (!quote && self->at[0] == '\\' && self->at[1]) {
            *quoted = true;
            self->at++;
        }
        bytes_append(&word, self->at, 1);
    }
    bytes_append(&word, "", 1);
    char *delimiter = arena_string(self->arena, (char *)word.at);
    free(word.at);
    return delimiter;
}

/* Nothing expands after a quoted delimiter, so it is replaced by a bare one and the body escaped.
 */
static void scan_here_operator(scanner_t *self)
{
    here_document_t document = {.strips_tabs = looking_at(self, "<<-")};

    copy(self, document.strips_tabs ? 3 : 2);
    copy(self, strspn(self->at, " \t"));
    document.delimiter = take_delimiter(self, &document.literal);
    emit(self, document.literal ? self->end_word : document.delimiter);
    VECTOR_PUSH(self->pending, document);
}

static void scan_literal_body(scanner_t *self)
{
    while (*self->at) {
        if (bind_placeholder(self, "", ""))
            continue;
        emit(self, strchr("$`\\", *self->at) ? "\\" : "");
        copy(self, at_parameter(self) ? 2 : 1);
    }
}

static const char *find_delimiter_line(const char *line, const here_document_t *document)
{
    size_t length = strlen(document->delimiter);

    while (*line) {
        const char *end = strchrnul(line, '\n');
        const char *word = line + (document->strips_tabs ? strspn(line, "\t") : 0);
        if ((size_t)(end - word) == length && memcmp(word, document->delimiter, length) == 0)
            break;
        line = *end ? end + 1 : end;
    }
    return line;
}

static void scan_here_body(scanner_t *self, const here_document_t *document)
{
    const char *last_line = find_delimiter_line(self->at, document);
    scanner_t body = scanner_nested(
        self, arena_format(self->arena, "%.*s", (int)(last_line - self->at), self->at));

    if (document->literal)
        scan_literal_body(&body);
    while (*body.at)
        scan_piece(&body, DOCUMENT);
    emit(self, scanner_finish(&body));
    if (*last_line)
        emit(self, document->literal ? self->end_word : document->delimiter);
    self->at = strchrnul(last_line, '\n');
    copy(self, 1);
}

static void scan_newline(scanner_t *self)
{
    copy(self, 1);
    for (size_t i = 0; i < self->pending.count; i++)
        scan_here_body(self, &self->pending.at[i]);
    self->pending.count = 0;
}

static bool at_word(const scanner_t *self, const char *word)
{
    return looking_at(self, word) && strchr(WORD_ENDS, self->at[strlen(word)]);
}

/* Whether a command may follow the word that starts here. */
static bool at_opening_word(const scanner_t *self)
{
    static const char *const WORDS[] = {"if",    "then", "else", "elif", "while",
                                        "until", "do",   "{",    "!"};

    for (size_t i = 0; i < COUNT_OF(WORDS); i++)
        if (at_word(self, WORDS[i]))
            return true;
    return false;
}

static void scan_word(scanner_t *self)
{
    while (!strchr(WORD_ENDS, *self->at))
        scan_piece(self, BARE);
}

/* `case` is followed because its patterns end with a parenthesis that closes nothing. */
static void scan_commands(scanner_t *self, bool in_parentheses)
{
    unsigned parentheses = 0, cases = 0;
    bool starts_command = true;

    while (*self->at) {
        char next = *self->at;
        if (next == '#') {
            copy(self, strcspn(self->at, "\n"));
        } else if (next == '\n') {
            scan_newline(self);
            starts_command = true;
        } else if (looking_at(self, "\\\n")) {
            copy(self, 2);
        } else if (looking_at(self, "<<<")) {
            copy(self, 3);
        } else if (looking_at(self, "<<")) {
            scan_here_operator(self);
        } else if (strchr(WORD_ENDS, next)) {
            copy(self, 1);
            if (next == ')' && in_parentheses && parentheses == 0 && cases == 0)
                return;
            parentheses += next == '(';
            parentheses -= next == ')' && parentheses > 0;
            starts_command = starts_command || strchr(";&|()", next);
        } else {
            cases += starts_command && at_word(self, "case");
            cases -= starts_command && cases > 0 && at_word(self, "esac");
            starts_command = starts_command && at_opening_word(self);
            scan_word(self);
        }
    }
}
// NOLINTEND(misc-no-recursion)

char *shell_script_bind(arena_t *arena, const char *script, const placeholders_t *placeholders,
                        unsigned flags, words_t *variables)
{
    scanner_t scanner = {
        .arena = arena, .placeholders = placeholders, .flags = flags, .at = script};
    size_t terms = placeholders_term_count(placeholders);

    scanner.used = memset(arena_alloc(arena, terms), 0, terms);
    scanner.end_word = "JM_END";
    for (unsigned attempt = 1; strstr(script, scanner.end_word); attempt++)
        scanner.end_word = arena_format(arena, "JM_END_%u", attempt);
    scan_commands(&scanner, false);
    for (size_t i = 0; i < terms; i++)
        if (scanner.used[i])
            VECTOR_PUSH(*variables, arena_format(arena, SHELL_VALUE_PREFIX "%zu=%s", i,
                                                 placeholders_term(arena, placeholders, i)));
    return scanner_finish(&scanner);
}
