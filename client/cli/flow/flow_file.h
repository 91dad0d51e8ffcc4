/* A flow file, read and checked. Whatever is wrong ends the program, naming the line. */
#pragma once

#include "client/cli/call.h"

#define FLOW_FILE_LIMIT ((size_t)16 << 20)

typedef enum {
    WAIT_SUCCESS,
    WAIT_EACH,
    WAIT_END,
    WAIT_KINDS,
} wait_kind_t;

/* The job option for each kind. */
extern const char *const WAIT_OPTIONS[WAIT_KINDS];

typedef struct {
    wait_kind_t kind;
    const char *name;
    size_t step;
    uint32_t task; /* 0 for the whole step */
    unsigned line;
} wait_t;

typedef struct {
    const char *name;
    unsigned line;
    jm_spec_t *spec;
    jm_outline_t outline;
    VECTOR(wait_t) waits;
    bool has_preference;
    double time; /* of one task at speed 1, once flow_plan.c has found it */
    jm_job_t job;
} step_t;

typedef struct {
    const char *path, *name;
    const char *group; /* new for each run, unless the file names one */
    VECTOR(step_t) steps;
    size_t *order; /* as in the file, but each after those that it waits for */
    arena_t arena;
} flow_t;

/* Whether it has steps, and begins as none of the planner's other inputs. */
bool flow_file_recognise(const bytes_t *text);

flow_t flow_file_read(const char *path, const bytes_t *text);
void flow_free(flow_t *flow);
