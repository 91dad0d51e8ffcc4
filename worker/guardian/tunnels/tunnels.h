/* The tunnels that come for a guardian's task. */
#pragma once

#include "worker/guardian/files/workspace.h"
#include "worker/guardian/tunnels/request.h"

/* What a command beside the task shares with it. */
typedef struct task_setting {
    uint64_t exec_id;
    const workspace_t *workspace;
    task_launch_t launch;   /* as it is outside any container */
    tunnel_request_t *own;  /* of a live task; else NULL */
    bool own_was_abandoned; /* so the task was killed */
} task_setting_t;

/* Starts a process for each that waits. */
void tunnels_serve(guardian_t *guardian, const task_setting_t *task);

/* Waits for the one that a live task runs on, and connects it. */
bool tunnels_await_own(guardian_t *guardian, tunnel_request_t *own, fault_t *fault);

/* Tells its client how the task ended, and closes it. */
void tunnels_end_own(tunnel_request_t *own, const outcome_t *outcome, const char *words);

/* The process that serves a COMMAND, and the one for a PORT. */
_Noreturn void tunnel_command_run(guardian_t *guardian, const task_setting_t *task,
                                  tunnel_request_t *request);
_Noreturn void tunnel_port_connect(const account_t *account, tunnel_request_t *request);
