/* Tasks that make and need large results. One that starts away from an input first fetches it, and
 * its worker tells the manager so. Fetches do not slow each other. */
#pragma once

#include "tests/sim/cases/script.h"

#define INPUTS_MOST 512
#define TASKS_MOST 2048
#define WORKERS_MOST 64

typedef struct graph_task {
    uint64_t job, size; /* of its result */
    uint32_t task;
    int64_t work;
    struct graph_task *inputs[INPUTS_MOST];
    size_t input_count;

    host_t *host;
    uint64_t fetched_by; /* bit N: host N */
    bool fetching[INPUTS_MOST];
    int64_t started_at, ended_at;
    bool prefetched;
    event_t fetched;
} graph_task_t;

typedef struct {
    double rate;                   /* of a link, in bytes a microsecond */
    int64_t warm_up[WORKERS_MOST]; /* added to each host's next task */
    graph_task_t tasks[TASKS_MOST];
    size_t count, submitted, ended;
    uint64_t last_job, moved;
} graph_t;

extern graph_t graph;

void graph_open(uint32_t workers);
void graph_close(void);

/* A task of the next job to be submitted. `input` may be NULL. */
graph_task_t *graph_add(int64_t work, uint64_t size, graph_task_t *input);

/* Inputs in the same job are parents. For the others, set the options before script_await. */
Pb__JobOptions *graph_submit(void);
void graph_submit_after(graph_task_t *upstream, bool each);

void graph_run(void);

/* From the end of the last of its inputs to its start. */
int64_t graph_wait(const graph_task_t *task);

/* The host tells the manager how far it is with that file. */
void graph_locate(host_t *host, Pb__FileRef file, uint64_t size, Pb__Locate__State state);
