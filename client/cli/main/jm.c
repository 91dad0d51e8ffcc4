#include "client/cli/command_table.h"

#include <string.h>

static bool is_word(const char *argument, const char *word)
{
    return argument && strcmp(argument, word) == 0;
}

/* --profile may also come before the command's name. */
static size_t place_of_command(char **arguments)
{
    if (is_word(arguments[0], "--profile") && arguments[1])
        return 2;
    return arguments[0] && strncmp(arguments[0], "--profile=", strlen("--profile=")) == 0;
}

int main(int argc, char **argv)
{
    char **arguments = argv + (argc > 0);
    size_t place = place_of_command(arguments);
    const char *name = arguments[place];

    mem_keep_freed();
    console_start("jm");
    if (!name) {
        command_run(&HELP_COMMAND, arguments + place);
        return JM_INVALID;
    }
    if (is_word(name, "--help") || is_word(name, "-h"))
        return command_run(&HELP_COMMAND, arguments + place + 1);
    if (is_word(name, "--version") || is_word(name, "version")) {
        console_print("jm %s", jm_version());
        return console_finish(JM_OK);
    }
    if (name[0] == '-')
        console_fail(JM_INVALID,
                     "'%s' stands before any command: write 'jm COMMAND [OPTIONS]', "
                     "and see 'jm --help'",
                     name);
    const command_t *command = command_table_find(name);

    memmove(arguments + 1, arguments, place * sizeof *arguments);
    return command_run(command, arguments + 1);
}
