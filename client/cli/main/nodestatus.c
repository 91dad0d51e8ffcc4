#include "client/cli/command_table.h"

int main(int argc, char **argv)
{
    console_start("nodestatus");
    return command_run(&NODESTATUS_COMMAND, argv + (argc > 0));
}
