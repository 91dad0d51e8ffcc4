/* The commands that jm-watch carries out. It is a program of its own because its libraries take
 * longer to load than a short job takes to run. */
#include "client/cli/command_table.h"

#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

static int hand_over(invocation_t *invocation)
{
    char *self = realpath("/proc/self/exe", NULL);
    char **argv = arena_alloc(&invocation->arena, (invocation->flags.count + 3) * sizeof *argv);
    size_t count = 0;

    if (!self)
        console_fail(JM_FAILED, "cannot tell which folder jm is in: %m");
    argv[count++] = arena_format(&invocation->arena, "%s/jm-watch", dirname(self));
    free(self);
    argv[count++] = (char *)invocation->command->name;
    for (size_t i = 0; i < invocation->flags.count; i++) {
        const given_flag_t *given = &invocation->flags.at[i];

        argv[count++] = arena_format(&invocation->arena, "--%s%s%s", given->flag->name,
                                     given->flag->value_name ? "=" : "", given->value);
    }
    argv[count] = NULL;
    execv(argv[0], argv);
    console_fail(JM_FAILED, "cannot run '%s', which belongs beside jm: %m", argv[0]);
}

const command_t DASHBOARD_COMMAND = {
    .name = "dashboard",
    .summary = "Serve a live web page of the cluster, to this machine",
    .details = "It prints the page's address, and serves until Ctrl-C. Whoever has that address "
               "and can reach this machine's loopback sees and controls all that you can.\n"
               "From another machine, forward the port: ssh -L 8080:127.0.0.1:8080 HOST",
    .examples = WORDS("jm dashboard", "jm dashboard --port 8080"),
    .flags = FLAGS({.name = "port", .value_name = "N", .help = "in place of any free port"}),
    .run = hand_over,
};

const command_t TOP_COMMAND = {
    .name = "top",
    .summary = "Watch and control jobs and workers in the terminal",
    .details = "The arrows or j and k move, Tab goes between jobs and workers, Enter shows "
               "details, and q quits.\n"
               "On a job: c cancels, r retries, h holds or releases, and p promotes. On a worker: "
               "d drains or resumes.",
    .examples = WORDS("jm top", "jm top --interval 5s"),
    .flags = FLAGS({.name = "interval", .value_name = "TIME", .help = "between updates (1s)"}),
    .run = hand_over,
};

const command_t METRICS_COMMAND = {
    .name = "metrics",
    .summary = "Print or serve the cluster's figures for Prometheus",
    .details = "With --listen it prints its address, and serves /metrics until Ctrl-C. Anyone who "
               "can reach that port can read the figures, which name users and workers.",
    .examples = WORDS("jm metrics", "jm metrics --listen 9750"),
    .flags = FLAGS({.name = "listen",
                    .value_name = "[HOST:]PORT",
                    .help = "serve them; HOST is 127.0.0.1 unless given"}),
    .run = hand_over,
};
