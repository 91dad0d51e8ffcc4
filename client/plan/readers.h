/* The reader of each format, and what the two JSON ones share. */
#pragma once

#include "client/plan/input.h"

#include <jansson.h>

bool read_stg(const char *text, plan_problem_t *problem, fault_t *fault);
bool read_wfformat(const json_t *workflow, plan_problem_t *problem, fault_t *fault);

/* A machine already in the problem stays. */
bool read_own_json(json_t *root, plan_problem_t *problem, fault_t *fault);

/* `what` is its name in a message. A value that is absent leaves `number` as it is. */
bool read_number(const json_t *value, const char *what, double *number, fault_t *fault);

/* Adds a task with that id. `indexes` is an object that maps the names so far to their tasks. */
bool read_new_task(const json_t *id, json_t *indexes, plan_problem_t *problem, fault_t *fault);
bool read_known_task(const json_t *id, json_t *indexes, uint32_t *task, fault_t *fault);
