/* A command, and one invocation of it. The parser, --help, the man pages and the shell's completion
 * all read the same description. Whatever is wrong here ends the program with a message. */
#pragma once

#include "client/cli/output/console.h"

#include <inttypes.h>

typedef jm_option_t flag_t;
typedef struct invocation invocation_t;

#define FLAGS(...) ((const flag_t[]){__VA_ARGS__, {0}})
#define JSON_FLAG                                                                                  \
    {                                                                                              \
        .name = "json", .help = "print JSON"                                                       \
    }
#define ANY_NUMBER SIZE_MAX

typedef struct {
    const char *name;
    const char *operands; /* as in its usage line */
    const char *summary;
    const char *details;         /* paragraphs, with a newline between them; may be NULL */
    const char *const *examples; /* up to a NULL */
    const char *const *actions;  /* if not NULL, what its first operand may be */
    const flag_t *flags;         /* up to one without a name; may be NULL */
    size_t least, most;          /* operands */
    bool makes_job;   /* takes the job options; with no actions, an operand ends the flags */
    bool revises_job; /* takes those of them that may change */
    bool has_no_profile;
    bool is_program; /* not a command of jm; its flags have one dash */
    int (*run)(invocation_t *invocation);
} command_t;

typedef struct {
    const flag_t *flag;
    const char *value; /* "" for a switch */
    bool is_job_option;
} given_flag_t;

struct invocation {
    const command_t *command;
    VECTOR(given_flag_t) flags;
    VECTOR(char *) operands;
    size_t action; /* an index into the command's actions; 0 if none was given */
    arena_t arena;
    jm_t *jm;
};

/* Every flag that the command takes, from 0; NULL past the last. */
const flag_t *command_flag(const command_t *command, size_t index, bool *is_job_option);

/* Its `flag` is NULL if the command has none of that name. */
given_flag_t command_find_flag(const command_t *command, const char *name);

/* Parses the arguments that follow the command's name, runs it, and gives the exit status. */
int command_run(const command_t *command, char **arguments);

/* The flag's last value, or NULL if it was not given. */
const char *invocation_flag(const invocation_t *invocation, const char *name);

/* In seconds. */
double invocation_duration(const invocation_t *invocation, const char *name, double otherwise);
uint32_t invocation_count(const invocation_t *invocation, const char *name, uint32_t most,
                          uint32_t otherwise);

/* The cluster that --profile names. `flags` are jm_connect's, and count the first time. */
jm_t *invocation_connect(invocation_t *invocation, unsigned flags);

/* Whether invocation_connect_as_task would use a task's credential. */
bool invocation_is_task(const invocation_t *invocation);

/* In a task its own credential serves, unless --profile is given. Gives the task's job, or 0. */
jm_job_t invocation_connect_as_task(invocation_t *invocation);

/* The job that an operand names; this connects. */
jm_job_t invocation_job(invocation_t *invocation, size_t operand);

/* Those that all operands name, each once, in the arena. */
jm_job_t *invocation_jobs(invocation_t *invocation, size_t *count);

/* The task that an operand names, or 0 if there is no such operand. */
uint32_t invocation_task(const invocation_t *invocation, size_t operand);

/* The tasks that --task names, or else all. */
jm_range_t invocation_task_range(const invocation_t *invocation);

/* The token that an operand is or, for "-", the one on standard input. */
const char *invocation_token(invocation_t *invocation, size_t operand);

_Noreturn void invocation_refuse(const invocation_t *invocation, const char *format, ...)
    PRINTF_LIKE(2, 3);
