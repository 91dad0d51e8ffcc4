/* The command line of a command that makes a job, as libjm takes it. */
#pragma once

#include "client/cli/invocation.h"

#define JOB_INPUT_OPERANDS "-- COMMAND... [::: ITEM... | :::: FILE...]..."

#define JOB_INPUT_FLAGS                                                                            \
    {.name = "each-line",                                                                          \
     .value_name = "FILE",                                                                         \
     .help = "a task for each line, as {}; - is standard input"},                                  \
        {.name = "table",                                                                          \
         .value_name = "FILE",                                                                     \
         .help = "a task for each row of a CSV or TSV file with a header, as {COLUMN}"},           \
    {                                                                                              \
        .name = "no-shell", .help = "run the command as typed, though it looks like a script"      \
    }

#define JOB_INPUT_DETAILS                                                                          \
    "There is one task, or one for each item after ':::' or line of a file after '::::', or as "   \
    "--array, --grid, --each-line or --table say. Several lists give every combination; ':::+' "   \
    "and "                                                                                         \
    "'::::+' pair a list with the one before it. In the command and in --env NAME=VALUE, {} is "   \
    "the "                                                                                         \
    "task's item, {1} and {2} those of each list, {NAME} its value from a grid or table, and {#} " \
    "its "                                                                                         \
    "number. {.} is without the extension, {/} the last name, {//} the folder and {/.} the last "  \
    "name "                                                                                        \
    "without the extension; so also {1.} or {NAME/}. Other braces stay as typed, and an item is "  \
    "never appended. No shell sees the command unless --shell is given.\n"                         \
    "A script's #SBATCH lines give the array, cores, memory, GPUs, time, name and output files, "  \
    "where no option does."

/* In the invocation's arena. `left_out`, which ends with NULL, are those that only jm knows. */
jm_flags_t job_input_flags(invocation_t *invocation, const char *const *left_out);

/* That of `run` or `submit`. */
jm_command_line_t job_input_line(invocation_t *invocation);

/* As must(), and after a mistake of usage it points to that command's help. */
void job_input_must(const command_t *command, jm_status_t status);

/* For --dry-run. */
void job_input_show(invocation_t *invocation, const jm_spec_t *spec);
void job_input_show_flow(invocation_t *invocation, jm_flow_t *flow);

#define REFRESH_FLAG                                                                               \
    {                                                                                              \
        .name = "refresh",                                                                         \
        .help = "retry with the attached files and the environment as they are now"                \
    }

/* Gives the jobs the invocation's job options and --refresh, before a retry. */
void job_input_revise(invocation_t *invocation, const jm_job_t *jobs, size_t count);
