/* Jobs whose one task takes its input from this jm. */
#pragma once

#include "client/cli/call.h"

#include <sys/types.h>

/* Submits it, and is its terminal to the end. Gives the task's exit status. */
int live_job_run_in_terminal(call_t *call, jm_spec_t *spec, bool fetches);

/* Passes standard input on from another process, so that this one is free to follow the job. */
pid_t live_job_start_input(call_t *call, jm_job_t job);
void live_job_stop_input(pid_t process);
