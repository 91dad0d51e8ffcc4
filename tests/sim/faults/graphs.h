/* The scenarios in which tasks pass large results to each other, and workers hold them. */
#pragma once

#include "tests/sim/faults/scenario.h"

#define GRAPH_TASKS 10 /* of a job, at most */
#define GRAPH_INPUTS (GRAPH_TASKS + PARENTS_LIMIT)

typedef struct {
    const plan_t *plan;
    uint32_t task;
    uint64_t content; /* 0 if the task found none */
} graph_input_t;

/* graph_client.c */
void graph_plan_begin(plan_t *plan, int number);
void graph_tasks_draw(plan_t *plan);
Pb__Submit *graph_submit_begin(plan_t *plan, reply_handler_t *on_reply);
void graph_plan_make(plan_t *plan, int number);
void graph_audit(plan_t *plan);
void graph_destroy(plan_t *plan);

/* executor_client.c */
void executor_plan_make(plan_t *plan, int number);
void executors_clear(void);

/* graph_runs.c */
extern const workload_t graph_workload;
void graph_runs_clear(void);

/* graph_ledger.c: what each result was made from, and what clients have seen */
uint64_t graph_result_make(const plan_t *plan, uint32_t task, const graph_input_t *inputs,
                           size_t count);
void graph_on_start(const plan_t *plan, uint32_t task);
void graph_on_seen(const plan_t *plan, uint32_t task, uint64_t content);
void graph_on_unsuccessful(const plan_t *plan, const outcome_t *outcome);
void graph_on_taken(const batch_t *batch);
uint64_t graph_ledger_clear(void); /* returns the number of starts */
