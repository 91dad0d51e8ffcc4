/* jm-watch: jm runs this in its own place, with the same arguments. */
#include "client/cli/command_table.h"
#include "client/watch/metrics.h"
#include "client/watch/top.h"
#include "client/web/dashboard.h"

#include <string.h>

int main(int argc, char **argv)
{
    static const struct {
        const command_t *command;
        int (*run)(invocation_t *invocation);
    } COMMANDS[] = {
        {&DASHBOARD_COMMAND, dashboard_run},
        {&TOP_COMMAND, top_run},
        {&METRICS_COMMAND, metrics_run},
    };

    mem_keep_freed();
    console_start("jm");
    for (size_t i = 0; argc > 1 && i < COUNT_OF(COMMANDS); i++) {
        command_t command = *COMMANDS[i].command;

        command.run = COMMANDS[i].run;
        if (strcmp(command.name, argv[1]) == 0)
            return command_run(&command, argv + 2);
    }
    console_fail(JM_INVALID, "jm-watch is a part of jm: run 'jm dashboard', 'jm top' or "
                             "'jm metrics'");
}
