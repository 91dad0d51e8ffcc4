#include "client/cli/command_table.h"

#include "client/cli/help.h"
#include "common/base/text.h"

#include <stdio.h>
#include <string.h>

#define COMMANDS(...) ((const command_t *const[]){__VA_ARGS__, NULL})
#define SUMMARY_COLUMN 13

const command_group_t COMMAND_GROUPS[] = {
    {"Start a job", COMMANDS(&RUN_COMMAND, &SUBMIT_COMMAND, &OCTAVE_COMMAND)},
    {"Work in stages", COMMANDS(&FLOW_COMMAND, &DCR_COMMAND, &TEMPLATE_COMMAND, &PLAN_COMMAND)},
    {"Watch it", COMMANDS(&JOBS_COMMAND, &STATUS_COMMAND, &TASKS_COMMAND, &WAIT_COMMAND,
                          &OUTPUT_COMMAND, &FETCH_COMMAND, &WHY_COMMAND, &REPLAY_COMMAND)},
    {"Control it", COMMANDS(&CANCEL_COMMAND, &RETRY_COMMAND, &DESTROY_COMMAND, &HOLD_COMMAND,
                            &RELEASE_COMMAND, &PROMOTE_COMMAND, &DEMOTE_COMMAND)},
    {"Get inside it", COMMANDS(&EXEC_COMMAND, &SHELL_COMMAND, &FORWARD_COMMAND)},
    {"Talk to it, or from it", COMMANDS(&SEND_COMMAND, &RECEIVE_COMMAND, &ADD_COMMAND)},
    {"See the cluster", COMMANDS(&DASHBOARD_COMMAND, &TOP_COMMAND, &METRICS_COMMAND)},
    {"Look after the cluster",
     COMMANDS(&WORKERS_COMMAND, &WORKER_COMMAND, &QUEUE_COMMAND, &USAGE_COMMAND, &LOCAL_COMMAND,
              &DOCTOR_COMMAND, &BACKUP_COMMAND, &BURST_COMMAND)},
    {"Set up",
     COMMANDS(&SETUP_COMMAND, &INVITE_COMMAND, &JOIN_COMMAND, &USERS_COMMAND, &KEYS_COMMAND,
              &REVOKE_COMMAND, &PROFILES_COMMAND, &DISCOVER_COMMAND, &HELP_COMMAND)},
    {0},
};

const char JM_SUMMARY[] = "Run many tasks, on this machine or on a lab's cluster";

const char JM_DETAILS[] =
    "With no set-up, jm starts a personal cluster on this machine. After 'jm join' it uses the "
    "lab's.\n"
    "JOB is a job's id, or else its name or 'last' among your own jobs. Tasks count from 1. Times "
    "are written like 90s or 2h.\n"
    "Exit status: 0 success; 1 a task failed or the job was cancelled; 2 wrong usage or input; "
    "3 the manager is unreachable or refused; 4 timed out.";

const char *const JM_EXAMPLES[] = {
    "jm run -- sha256sum {} ::: data/*.fastq",
    "jm submit --grid lr=0.1,0.01 --grid seed=1-5 -- ./train {lr} {seed}",
    "jm status last",
    NULL,
};

/* What other tools call the same thing. */
static const char *const OTHER_NAMES[][2] = {
    {"ls", "jobs"},     {"list", "jobs"},      {"ps", "jobs"},        {"kill", "cancel"},
    {"stop", "cancel"}, {"rm", "destroy"},     {"delete", "destroy"}, {"remove", "destroy"},
    {"log", "output"},  {"logs", "output"},    {"cat", "output"},     {"info", "status"},
    {"show", "status"}, {"nodes", "workers"},  {"pause", "hold"},     {"resume", "release"},
    {"rerun", "retry"}, {"resubmit", "retry"},
};

const command_t *command_table_find(const char *name)
{
    text_guess_t guess = {.typed = name};

    for (const command_group_t *group = COMMAND_GROUPS; group->title; group++)
        for (const command_t *const *command = group->commands; *command; command++) {
            if (strcmp((*command)->name, name) == 0)
                return *command;
            text_guess_offer(&guess, (*command)->name);
        }
    for (size_t i = 0; i < COUNT_OF(OTHER_NAMES); i++)
        if (strcmp(OTHER_NAMES[i][0], name) == 0)
            guess.best = OTHER_NAMES[i][1];
    if (guess.best)
        console_fail(JM_INVALID, "unknown command '%s': did you mean '%s'?", name, guess.best);
    console_fail(JM_INVALID, "unknown command '%s': 'jm --help' lists them", name);
}

static void print_overview(void)
{
    printf("Usage: jm COMMAND [OPTIONS] [ARGUMENTS]\n\n%s.\n", JM_SUMMARY);
    for (const command_group_t *group = COMMAND_GROUPS; group->title; group++) {
        printf("\n%s:\n", group->title);
        for (const command_t *const *command = group->commands; *command; command++)
            help_print_entry((*command)->name, (*command)->summary, SUMMARY_COLUMN);
    }
    putchar('\n');
    help_print_paragraphs(JM_DETAILS);
    puts("\nExamples:");
    for (const char *const *example = JM_EXAMPLES; *example; example++)
        printf("  %s\n", *example);
}

static void print_command_names(void)
{
    for (const command_group_t *group = COMMAND_GROUPS; group->title; group++)
        for (const command_t *const *command = group->commands; *command; command++)
            puts((*command)->name);
}

static void print_command_words(const command_t *command)
{
    const flag_t *flag;
    bool is_job_option;

    printf("operands %s\n", command->operands ?: "");
    for (const char *const *action = command->actions; action && *action; action++)
        printf("action %s\n", *action);
    for (size_t i = 0; (flag = command_flag(command, i, &is_job_option)); i++)
        printf("--%s %s\n", flag->name, flag->value_name ?: "");
}

static int run_help(invocation_t *invocation)
{
    const command_t *command =
        invocation->operands.count ? command_table_find(invocation->operands.at[0]) : NULL;
    bool words = invocation_flag(invocation, "words");

    if (command)
        (words ? print_command_words : help_print)(command);
    else
        (words ? print_command_names : print_overview)();
    return JM_OK;
}

const command_t HELP_COMMAND = {
    .name = "help",
    .operands = "[COMMAND]",
    .summary = "Show a command's options, with examples",
    .examples = WORDS("jm help run"),
    .flags = FLAGS({.name = "words", .help = "list what may be typed, for a shell's completion"}),
    .most = 1,
    .has_no_profile = true,
    .run = run_help,
};
