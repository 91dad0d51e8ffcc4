#pragma once

#include "common/task/manifest.h"

struct guardian;
struct scratch;

/* Where a task's checkpoint lies. */
typedef struct {
    struct guardian *guardian;
    struct scratch *scratch; /* NULL in place, where every save is empty */
    int work;                /* the task's directory */
    char **paths;            /* from there, up to a NULL */
    uint32_t task;
} set_place_t;

/* `work` is to be closed, unless it is -1. */
bool set_place_open(set_place_t *self, struct guardian *guardian, const task_name_t *task,
                    arena_t *arena, fault_t *fault);
