/* Jobs whose one task takes its input from this jm. */
#pragma once

#include "client/cli/invocation.h"

#include <sys/types.h>

/* Is its terminal to the end, and gives the task's exit status. */
int live_job_attach(invocation_t *invocation, jm_job_t job, bool fetches_files);

/* Passes standard input on from another process, so that this one is free to follow the job. */
pid_t live_job_start_input(invocation_t *invocation, jm_job_t job);
void live_job_stop_input(pid_t process);
