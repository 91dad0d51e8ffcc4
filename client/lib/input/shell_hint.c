#include "client/lib/input/shell_hint.h"
#include "common/base/text.h"

#include <string.h>
#include <unistd.h>

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

static const char *const OPERATORS[] = {">", ">>", "<", "|", "||", "&&", "2>", "&>", "2>&1", NULL};

/* Programs that take such a sign as a pattern, separator or value: grep -c '>' genes.fasta. */
static const char *const TAKE_SIGNS[] = {
    "grep", "egrep", "fgrep", "zgrep", "rg",     "tr",     "cut", "awk", "gawk", "sort",
    "join", "paste", "expr",  "test",  "column", "printf", "[",   "ssh", NULL};

const char *shell_hint_operator(const char *const *words, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (text_is_among(words[i], OPERATORS))
            return words[i];
    return NULL;
}

/* A placeholder's name may hold spaces. */
static bool has_shell_syntax(const char *program)
{
    for (; *program; program++) {
        const char *close = *program == '{' ? strchr(program, '}') : NULL;

        if (close)
            program = close;
        else if (strchr(" \t\n|<>;&", *program))
            return true;
    }
    return false;
}

bool shell_hint_check(const char *const *words, size_t count, fault_t *fault)
{
    const char *program = words[0];
    const char *sign = shell_hint_operator(words, count - 1); /* a last one redirects nothing */
    size_t name_length = strspn(program, NAME_CHARACTERS);

    if (has_shell_syntax(program) && access(program, F_OK) != 0)
        return fault_set(fault, FAULT_INPUT,
                         "'%.200s' would be taken as the name of one program: add --shell to run "
                         "it as a script, or give its words apart (--no-shell runs it as typed)",
                         program);
    if (name_length > 0 && program[name_length] == '=' && access(program, F_OK) != 0)
        return fault_set(fault, FAULT_INPUT,
                         "'%.200s' would be taken as a program: set a variable with --env, or add "
                         "--shell",
                         program);
    if (sign && !text_is_among(basename(program), TAKE_SIGNS))
        return fault_set(
            fault, FAULT_INPUT,
            "no shell sees the command, so '%s' would reach %.200s as an argument: add "
            "--shell to run it as a script, or --no-shell if that is what you mean",
            sign, program);
    return true;
}
