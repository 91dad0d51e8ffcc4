/* jm's commands, in the order that help lists them. */
#pragma once

#include "client/cli/invocation.h"

typedef struct {
    const char *title;
    const command_t *const *commands; /* up to a NULL */
} command_group_t;

/* Up to one without a title. */
extern const command_group_t COMMAND_GROUPS[];

/* What `jm --help` and jm(1) say round the list of commands. */
extern const char JM_SUMMARY[], JM_DETAILS[];
extern const char *const JM_EXAMPLES[];

/* Ends the program, with a suggestion, if there is none of that name. */
const command_t *command_table_find(const char *name);

extern const command_t RUN_COMMAND, SUBMIT_COMMAND, OCTAVE_COMMAND;
extern const command_t FLOW_COMMAND, DCR_COMMAND, TEMPLATE_COMMAND, PLAN_COMMAND;
extern const command_t WAIT_COMMAND, STATUS_COMMAND, JOBS_COMMAND, TASKS_COMMAND, OUTPUT_COMMAND;
extern const command_t WHY_COMMAND, FETCH_COMMAND, REPLAY_COMMAND;
extern const command_t CANCEL_COMMAND, RETRY_COMMAND, DESTROY_COMMAND, HOLD_COMMAND,
    RELEASE_COMMAND, PROMOTE_COMMAND, DEMOTE_COMMAND;
extern const command_t EXEC_COMMAND, SHELL_COMMAND, FORWARD_COMMAND;
extern const command_t SEND_COMMAND, RECEIVE_COMMAND, ADD_COMMAND, USAGE_COMMAND;
extern const command_t WORKERS_COMMAND, WORKER_COMMAND, QUEUE_COMMAND, LOCAL_COMMAND,
    BACKUP_COMMAND;
extern const command_t BURST_COMMAND;
extern const command_t DASHBOARD_COMMAND, TOP_COMMAND, METRICS_COMMAND;
extern const command_t SETUP_COMMAND, DISCOVER_COMMAND;
extern const command_t INVITE_COMMAND, JOIN_COMMAND, USERS_COMMAND, KEYS_COMMAND, REVOKE_COMMAND;
extern const command_t PROFILES_COMMAND, DOCTOR_COMMAND, HELP_COMMAND;

/* A program of its own. */
extern const command_t NODESTATUS_COMMAND;
