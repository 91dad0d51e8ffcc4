/* Writes the man pages of jm, its commands and nodestatus into the current folder, for scdoc. */
#include "client/cli/command_table.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Escapes what scdoc would take for markup. */
static void write_text(FILE *page, const char *text)
{
    for (const char *at = text; *at; at++) {
        bool begins_line = at == text || at[-1] == '\n';

        if (strchr("\\*_", *at) || (begins_line && strchr("-.#|[]:;`0123456789", *at)))
            fputc('\\', page);
        fputs(*at == '\n' ? "\n\n" : (char[]){*at, '\0'}, page);
    }
}

static FILE *begin_page(const char *name, const char *summary)
{
    char *path = mem_format("%s.1.scd", name);
    FILE *page = fopen(path, "we");

    if (!page)
        console_fail(JM_FAILED, "cannot write '%s': %m", path);
    free(path);
    fprintf(page, "%s(1) \"jobmanager\"\n\n# NAME\n\n%s - %c", name, name,
            tolower((unsigned char)*summary));
    write_text(page, summary + 1);
    fputs("\n\n# SYNOPSIS\n\n", page);
    return page;
}

static void write_description(FILE *page, const char *summary, const char *details)
{
    fputs("\n\n# DESCRIPTION\n\n", page);
    write_text(page, summary);
    fputs(".\n\n", page);
    write_text(page, details ?: "");
}

static void end_page(FILE *page, const char *const *examples, const char *see_also)
{
    fputs("\n\n# EXAMPLES\n\n```\n", page);
    for (; examples && *examples; examples++)
        fprintf(page, "%s\n", *examples);
    fprintf(page, "```\n\n# SEE ALSO\n\n%s\n", see_also);
    if (fclose(page) != 0)
        console_fail(JM_FAILED, "cannot write a page: %m");
}

static void write_flags(FILE *page, const command_t *command, const char *heading, bool job_options)
{
    const flag_t *flag;
    bool is_job_option;

    fprintf(page, "\n\n# %s", heading);
    for (size_t i = 0; (flag = command_flag(command, i, &is_job_option)); i++) {
        if (is_job_option != job_options)
            continue;
        fprintf(page, "\n\n*%s%s* ", command->is_program ? "-" : "--", flag->name);
        write_text(page, flag->value_name ?: "");
        fputs("\n\t", page);
        write_text(page, flag->help);
    }
}

static void write_command_page(const command_t *command)
{
    char *name = mem_format("%s%s", command->is_program ? "" : "jm-", command->name);
    FILE *page = begin_page(name, command->summary);

    fprintf(page, "*%s%s* [OPTIONS] ", command->is_program ? "" : "jm ", command->name);
    write_text(page, command->operands ?: "");
    write_description(page, command->summary, command->details);
    write_flags(page, command, "OPTIONS", false);
    if (command->makes_job || command->revises_job)
        write_flags(page, command, "JOB OPTIONS", true);
    end_page(page, command->examples, "*jm*(1)");
    free(name);
}

static void write_overview(void)
{
    FILE *page = begin_page("jm", JM_SUMMARY);

    fputs("*jm* COMMAND [OPTIONS] [ARGUMENTS]", page);
    write_description(page, JM_SUMMARY, JM_DETAILS);
    fputs("\n\n# COMMANDS", page);
    for (const command_group_t *group = COMMAND_GROUPS; group->title; group++) {
        fprintf(page, "\n\n## %s", group->title);
        for (const command_t *const *command = group->commands; *command; command++) {
            fprintf(page, "\n\n*jm-%s*(1)\n\t", (*command)->name);
            write_text(page, (*command)->summary);
            write_command_page(*command);
        }
    }
    fputs("\n\n# ENVIRONMENT\n\n*JM_PROFILE*\n\tThe profile to use where --profile is not given."
          "\n\n*JM_HOME*\n\tOne folder for all of your profiles and your personal cluster.",
          page);
    end_page(page, JM_EXAMPLES, "*nodestatus*(1), *jobmanagerd*(8), *workerd*(8)");
}

int main(void)
{
    console_start("write_manual");
    write_overview();
    write_command_page(&NODESTATUS_COMMAND);
    return JM_OK;
}
