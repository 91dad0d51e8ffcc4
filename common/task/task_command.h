/* A job's command and variables, with one task's values in them. No I/O. */
#pragma once

#include "common/task/placeholders.h"

/* The variable in which bash exports a function. */
#define BASH_FUNCTION_PREFIX "BASH_FUNC_"
#define BASH_FUNCTION_FORMAT BASH_FUNCTION_PREFIX "%s%%%%"

/* What to execute, up to a NULL. Adds the variables from which a script reads its values. */
char **task_command_arguments(arena_t *arena, const Pb__JobSpec *spec,
                              const placeholders_t *placeholders, words_t *variables);

/* One entry of the job's `env`. */
char *task_command_variable(arena_t *arena, const Pb__JobSpec *spec,
                            const placeholders_t *placeholders, size_t index);

/* As one would type it to a shell, after the variables that differ from task to task. */
char *task_command_text(arena_t *arena, const Pb__JobSpec *spec,
                        const placeholders_t *placeholders);
