#include "client/cli/help.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PAGE_WIDTH 80
#define FLAG_COLUMN 24

/* The cursor is at `indent` already. */
static void print_wrapped(const char *text, size_t indent)
{
    size_t column = indent;

    while (*text) {
        size_t length = strcspn(text, " \n");

        if (column > indent && column + 1 + length >= PAGE_WIDTH) {
            printf("\n%*s", (int)indent, "");
            column = indent;
        }
        column += (size_t)printf("%s%.*s", column > indent ? " " : "", (int)length, text);
        text += length;
        if (*text == '\n') {
            printf("\n\n%*s", (int)indent, "");
            column = indent;
        }
        text += *text != '\0';
    }
    putchar('\n');
}

void help_print_paragraphs(const char *text)
{
    print_wrapped(text, 0);
}

void help_print_entry(const char *term, const char *text, size_t column)
{
    if (strlen(term) + 4 > column)
        printf("  %s\n%*s", term, (int)column, "");
    else
        printf("  %-*s", (int)column - 2, term);
    print_wrapped(text, column);
}

static void print_flags(const command_t *command, const char *heading, bool job_options)
{
    const flag_t *flag;
    bool is_job_option;

    printf("\n%s:\n", heading);
    for (size_t i = 0; (flag = command_flag(command, i, &is_job_option)); i++) {
        if (is_job_option != job_options)
            continue;
        char *term = mem_format("%s%s%s%s", command->is_program ? "-" : "--", flag->name,
                                flag->value_name ? " " : "", flag->value_name ?: "");

        help_print_entry(term, flag->help, FLAG_COLUMN);
        free(term);
    }
}

void help_print(const command_t *command)
{
    printf("Usage: %s%s [OPTIONS]%s%s\n\n%s.\n", command->is_program ? "" : "jm ", command->name,
           command->operands ? " " : "", command->operands ?: "", command->summary);
    if (command->details) {
        putchar('\n');
        help_print_paragraphs(command->details);
    }
    print_flags(command, "Options", false);
    if (command->makes_job || command->revises_job)
        print_flags(command, "Job options", true);
    puts("\nExamples:");
    for (const char *const *example = command->examples; example && *example; example++)
        printf("  %s\n", *example);
}
