/* From the command line of `run` or `submit`, and the files that it names, to a job. */
#pragma once

#include "client/cli/call.h"

#define JOB_INPUT_OPERANDS "-- COMMAND... [::: ITEM...]"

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
    "There is one task, or one for each item after ':::', or as --array, --grid, --each-line or "  \
    "--table say. In the command, {} is the task's item, {NAME} its value from a grid or table, "  \
    "and {#} its number. Other braces stay as typed. No shell sees the command unless --shell is " \
    "given."

/* Reads all of the input before anything is sent. */
jm_spec_t *job_input_read(call_t *call);

/* Only the job options. */
void job_input_set_options(const call_t *call, jm_spec_t *spec);

/* How many of the operands are the command. */
size_t job_input_command_length(const call_t *call);
