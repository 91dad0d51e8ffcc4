/* jm setup: makes this machine's manager or worker a running service. Safe to run again. */
#include "client/cli/command_table.h"
#include "client/cli/output/report.h"
#include "client/cli/tool.h"
#include "common/base/clock.h"
#include "common/base/fs.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/net/node_file.h"
#include "common/net/token.h"

#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define JOIN_LIMIT (20 * SECOND)
#define WELCOME_LIMIT (10 * SECOND)
#define WELCOME_PAUSE (50 * MILLISECOND)

enum {
    SETUP_MANAGER,
    SETUP_WORKER
};

typedef struct {
    arena_t *arena;
    const char *daemon;   /* also its unit's name */
    const char *program;  /* as the unit starts it */
    const char *settings; /* "key = value" lines */
} service_t;

static void tool_must(arena_t *arena, tool_t tool)
{
    if (tool_run(arena, &tool) != 0)
        console_fail(JM_FAILED, "'%s %s' failed", tool.argv[0], tool.argv[1]);
}

static char *unit_property(const service_t *service, const char *name)
{
    tool_t show = {.argv =
                       WORDS("systemctl", "show", "--value", "--property", name, service->daemon)};

    tool_run(service->arena, &show);
    show.output[strcspn(show.output, "\n")] = '\0';
    return show.output;
}

static char *text_between(arena_t *arena, const char *text, const char *start, const char *end)
{
    const char *from = strstr(text, start);

    from = from ? from + strlen(start) : "";
    return arena_format(arena, "%.*s", (int)((strstr(from, end) ?: from) - from), from);
}

static char *setting(const service_t *service, const char *key)
{
    return text_between(service->arena, service->settings,
                        arena_format(service->arena, "\n%s = ", key), "\n");
}

static service_t service_find(arena_t *arena, const char *daemon)
{
    service_t service = {.arena = arena, .daemon = daemon};

    if (geteuid() != 0)
        console_fail(JM_INVALID, "setting up a service needs root: run it again with sudo");
    if (access("/run/systemd/system", F_OK) != 0)
        console_fail(JM_INVALID,
                     "this machine does not run systemd: have its init system start %s, as "
                     "'%s --help' describes",
                     daemon, daemon);
    tool_must(arena, (tool_t){.argv = WORDS("systemctl", "daemon-reload")});
    service.program = text_between(arena, unit_property(&service, "ExecStart"), "path=", " ;");
    if (!*service.program)
        console_fail(JM_INVALID,
                     "%s.service is missing or masked: install the jobmanager package, or run "
                     "'sudo make install'",
                     daemon);

    tool_t check = {.argv = WORDS(service.program, "--check-config")};

    if (tool_run(arena, &check) != 0)
        console_fail(JM_INVALID, "mend %s's settings, and run this again", daemon);
    service.settings = arena_format(arena, "\n%s", check.output);
    return service;
}

_Noreturn static void service_fail(const service_t *service, jm_status_t status, const char *what)
{
    tool_t journal = {.argv = WORDS("journalctl", "--quiet", "--lines=3", "--output=cat",
                                    "--identifier", service->daemon)};

    tool_run(service->arena, &journal);
    for (const char *line; (line = strsep(&journal.output, "\n")) && *line;)
        console_say("%s", line);
    console_fail(status, "%s %s: see 'journalctl -u %s'", service->daemon, what, service->daemon);
}

static void service_start(const service_t *service)
{
    tool_t start = {.argv = WORDS("systemctl", "--quiet", "enable", "--now", service->daemon)};

    if (tool_run(service->arena, &start) != 0)
        service_fail(service, JM_FAILED, "did not start");
}

/* The daemon restores as it starts, and here stops straight afterwards. */
static void manager_restore(const service_t *service, const char *file)
{
    arena_t *arena = service->arena;
    char *state = setting(service, "state");
    const char *socket = arena_format(arena, "%s/socket", state);
    tool_t restore = {.argv = WORDS(service->program, "--restore", file, "--listen", socket),
                      .is_told_to_stop = true};
    fault_t fault;

    if (access(arena_format(arena, "%s/admin.profile", state), F_OK) == 0)
        console_fail(JM_INVALID,
                     "'%s' holds a manager's state already: run 'systemctl stop jobmanagerd', and "
                     "move that folder away",
                     state);
    if (!fs_make_folders(dirname(arena_string(arena, state)), 0755, &fault))
        console_fail_with(&fault);
    if (tool_run(arena, &restore) != 0)
        console_fail(JM_INVALID, "nothing was restored");
    tool_must(arena, (tool_t){.argv = WORDS("chown", "-R", "jobmanager:", state)});
}

static void manager_set_up(invocation_t *invocation)
{
    service_t service = service_find(&invocation->arena, "jobmanagerd");
    const char *profile =
        arena_format(&invocation->arena, "%s/admin.profile", setting(&service, "state"));
    char *text = NULL;

    tool_must(&invocation->arena, (tool_t){.argv = WORDS("systemd-sysusers", "jobmanager.conf")});
    if (invocation_flag(invocation, "restore"))
        manager_restore(&service, invocation_flag(invocation, "restore"));
    service_start(&service);
    must(jm_import_profile(profile, &text));
    free(text);
    console_say("the manager '%s' is listening on %s, and root is its admin",
                setting(&service, "name"), setting(&service, "listen"));
    console_say("add machines with 'sudo jm invite lab-pcs --worker --uses N', and people with "
                "'sudo jm invite NAME'");
}

/* The token goes by standard input, where other users cannot see it. */
static void worker_join(const service_t *service, const char *token)
{
    bool ran = strcmp(unit_property(service, "ActiveState"), "active") == 0;
    tool_t join = {.argv = WORDS(service->program, "--join", "-", "--join-only"),
                   .input = token,
                   .time_limit = JOIN_LIMIT};

    tool_must(service->arena, (tool_t){.argv = WORDS("systemctl", "stop", service->daemon)});

    int status = tool_run(service->arena, &join);

    if (status != 0 && ran)
        service_start(service);
    if (status != 0)
        console_fail(status == JM_INVALID ? JM_INVALID : JM_REFUSED,
                     "this machine has not joined, and stays as it was");
}

/* Its name in the cluster, or NULL while it is not there. */
static const char *welcome_worker_name(arena_t *arena, unsigned long pid)
{
    size_t count;
    Pb__NodeStatus **nodes = node_file_list(arena, &count);

    for (size_t i = 0; i < count; i++)
        if (nodes[i]->pid == pid && text_is_among(nodes[i]->state, WORDS("ready", "paused")))
            return nodes[i]->name;
    return NULL;
}

static void worker_set_up(invocation_t *invocation)
{
    const char *token = invocation_token(invocation, 1);
    profile_t manager;
    fault_t fault;

    if (!token_parse(token, &manager, &fault))
        console_fail_with(&fault);

    service_t service = service_find(&invocation->arena, "workerd");

    worker_join(&service, token);
    service_start(&service);

    unsigned long pid = strtoul(unit_property(&service, "MainPID"), NULL, 10);
    const char *name;

    for (int64_t limit = clock_steady() + WELCOME_LIMIT;
         !(name = welcome_worker_name(&invocation->arena, pid));) {
        if (clock_steady() > limit)
            service_fail(&service, JM_REFUSED,
                         "was started, but the manager has not taken it as a worker");
        usleep(WELCOME_PAUSE);
    }
    console_say("'%s' is a worker of '%s', with %s slots", name, manager.manager,
                setting(&service, "slots"));
}

static int run_setup(invocation_t *invocation)
{
    bool is_worker = invocation->action == SETUP_WORKER;

    if (is_worker && invocation->operands.count < 2)
        invocation_refuse(invocation,
                          "a worker needs a TOKEN, from 'sudo jm invite NAME --worker' on the "
                          "manager's machine");
    if (is_worker && invocation_flag(invocation, "restore"))
        invocation_refuse(invocation, "--restore is for a manager");
    if (!is_worker && invocation->operands.count > 1)
        invocation_refuse(invocation, "a manager takes no token");
    umask(022);
    (is_worker ? worker_set_up : manager_set_up)(invocation);
    return JM_OK;
}

const command_t SETUP_COMMAND = {
    .name = "setup",
    .operands = "manager | worker TOKEN",
    .summary = "Make this machine a lab's manager, or one of its workers",
    .details = "It needs root and systemd. The service starts now and at each boot, with the "
               "settings in /etc/jobmanager. One machine may be both.\n"
               "'manager' makes the cluster root's default, so that 'sudo jm invite' works. "
               "'worker' joins with a token from 'jm invite --worker'; - reads it from standard "
               "input. Running either again loses nothing.",
    .examples = WORDS("sudo jm setup manager", "sudo jm setup worker TOKEN",
                      "sudo jm setup manager --restore lab.backup"),
    .actions = WORDS("manager", "worker"),
    .flags = FLAGS({.name = "restore",
                    .value_name = "FILE",
                    .help = "begin with the state that 'jm backup' saved"}),
    .least = 1,
    .most = 2,
    .has_no_profile = true,
    .run = run_setup,
};
