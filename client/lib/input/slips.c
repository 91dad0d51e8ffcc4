#include "client/lib/input/slips.h"

#include "client/lib/connection/cluster.h"
#include "common/base/text.h"
#include "common/task/placeholders.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define NUMBER "?(-)+([0-9])"

/* What is in the braces of GNU parallel's placeholders that are none here. */
static const char SLOT_OR_PERL[] = "@(%|?(" NUMBER ")*( )=*=)";
static const char OF_PLUS_OPTION[] =
    "?(" NUMBER ")@(+/|+.|+..|+...|..|...|/..|/...|##|0#|0%|:-?*|:+([0-9])?(:+([0-9]))|[#%]?*|"
    "/?*/*|^*|,,|uniq|choose_k)";

static bool is_like(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

slips_t slips_begin(const jm_command_line_t *line, size_t length, const jm_hooks_t *hooks,
                    arena_t *arena)
{
    slips_t self = {line->flags, hooks, arena,
                    .texts = arena_alloc(arena, (length + line->flags.count) * sizeof(char *))};

    for (; self.count < length; self.count++)
        self.texts[self.count] = (char *)line->words[self.count];
    for (size_t i = 0; i < line->flags.count; i++) {
        const jm_flag_t *flag = &line->flags.at[i];

        if (strcmp(flag->name, "env") == 0 && strchr(flag->value, '='))
            self.texts[self.count++] = strchr(flag->value, '=') + 1;
    }
    self.braces = braces_find(arena, self.texts, self.count);
    return self;
}

static bool mentions(const slips_t *self, const char *text)
{
    for (size_t i = 0; i < self->count; i++)
        if (strstr(self->texts[i], text))
            return true;
    return false;
}

static placeholders_t placeholders_named(const char *const *names, size_t count)
{
    return (placeholders_t){{count, (const char **)names, NULL}, .parallel_syntax = true};
}

static bool is_placeholder(const slips_t *self, const placeholders_t *known, const char *name)
{
    return placeholders_match(known, arena_format(self->arena, "{%s}", name)).length > 0;
}

bool slips_uses_values(const slips_t *self, const char *const *names, size_t count)
{
    placeholders_t known = placeholders_named(names, count);

    for (size_t i = 0; i < self->count; i++)
        for (const char *at = self->texts[i]; (at = strchr(at, '{')); at++)
            if (placeholders_match(&known, at).length > 0 && strncmp(at, "{#}", 3) != 0)
                return true;
    return mentions(self, "JM_ITEM");
}

/* Braces that name nothing stay as typed, which is seldom meant where they nearly do. */
static void word_check(const slips_t *self, const task_values_t *values, const char *name)
{
    text_guess_t guess = {.typed = name};

    for (size_t i = 0; i < values->count; i++)
        if (braces_is_word(values->names[i]) || flags_get(self->flags, "table"))
            text_guess_offer(&guess, values->names[i]);
    if (guess.best)
        hooks_notice(self->hooks, "{%s} is no placeholder, and stays as typed: did you mean {%s}?",
                     name, guess.best);
    else if (flags_get(self->flags, "table"))
        hooks_notice(self->hooks, "the table has no column for {%s}, so that stays as typed", name);
}

static bool has_waiting_input(void)
{
    struct stat status;

    return fstat(STDIN_FILENO, &status) == 0 &&
           (S_ISFIFO(status.st_mode) || (S_ISREG(status.st_mode) && status.st_size > 0));
}

static bool unknown_check(const slips_t *self, const placeholders_t *known, const char *name)
{
    size_t lists = placeholders_list_count(known);
    bool has_values = known->values.count > 0;

    if (has_values && is_like(SLOT_OR_PERL, name) && !flags_get(self->flags, "no-shell"))
        return usage_refuse(
            "GNU parallel's {%s} has no meaning here: %s. If the braces are the program's "
            "own, add --no-shell, or in a script part them with quotes",
            name,
            *name == '%' ? "{#} differs between tasks, and --gpus gives each its own card"
                         : "use {.}, {/}, {//} or {/.}, or work it out in a --shell script");
    if (lists && is_like(OF_PLUS_OPTION, name))
        hooks_notice(self->hooks,
                     "{%s} stays as typed: the placeholders of GNU parallel's --plus are none here",
                     name);
    else if (lists && is_like(NUMBER, name))
        hooks_notice(self->hooks, "{%s} stays as typed, since the job has %zu list%s", name, lists,
                     plural(lists));
    else if (has_values && (!*name || is_like(NUMBER, name)))
        hooks_notice(self->hooks, "{%s} stays as typed: this job's values have names, as in {%s}",
                     name, known->values.names[0]);
    else if (has_values && braces_is_word(name))
        word_check(self, &known->values, name);
    else if (!has_values && (!*name || strcmp(name, "1") == 0) && has_waiting_input())
        hooks_notice(
            self->hooks,
            "there is one task, in which {%s} stays as typed: for a task from each line of "
            "standard input, add --each-line -",
            name);
    return true;
}

bool slips_check(const slips_t *self, const char *const *names, size_t count)
{
    placeholders_t known = placeholders_named(names, count);

    for (size_t i = 0; i < self->braces.count; i++) {
        const char *name = self->braces.names[i];
        bool is_of_known = i > 0 && is_placeholder(self, &known, self->braces.names[i - 1]) &&
                           !mentions(self, arena_format(self->arena, "{%s}", name));

        if (!is_placeholder(self, &known, name) && !is_of_known && /* as No is of a column {No.} */
            !unknown_check(self, &known, name))
            return false;
    }
    /* Who means the item writes it one way, so the other is likely a pattern or a format. */
    if (placeholders_list_count(&known) == 1 && braces_match(&self->braces, "") &&
        braces_match(&self->braces, "1"))
        hooks_notice(self->hooks, "{1} is the task's item, as {} is");
    return true;
}

bool slips_check_items_used(const slips_t *self, const char *const *names, size_t count,
                            bool must_be)
{
    if (slips_uses_values(self, names, count) || mentions(self, "{#}") || mentions(self, "JM_TASK"))
        return true;
    if (must_be)
        return usage_refuse("the command has no {}, and items are never appended to it: write "
                            "{} where they go, in the command or in --env NAME={}");
    if (braces_is_word(names[0]))
        hooks_notice(self->hooks,
                     "the command has no {%s}, so a task gets its values only as $JM_ITEM",
                     names[0]);
    else
        hooks_notice(self->hooks,
                     "the command has no {}, so a task gets its item only as $JM_ITEM: it is not "
                     "appended, as GNU parallel or xargs would");
    return true;
}
