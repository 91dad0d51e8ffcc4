/* The GPUs and other resources that this worker offers. */
#pragma once

#include "common/base/fault.h"
#include "common/base/limits.h"
#include "common/config/settings.h"
#include "worker/host/nvml.h"

#define RESOURCE_IDS_LIMIT 1024U

typedef struct {
    char *name;
    uint64_t count;
    char **ids; /* `count` of them, or NULL if it is only counted */
} resource_t;

typedef struct {
    arena_t arena;
    VECTOR(resource_t) resources;
    bool manages_gpus; /* a task then sees only the cards that it is given */
    Pb__Gpu *gpus[GPUS_LIMIT];
    unsigned nvml_indexes[GPUS_LIMIT];
    size_t gpu_count;
    nvml_t *nvml; /* NULL unless it found the cards */
} inventory_t;

/* NAME=N or NAME=[ID,...]. */
bool resource_parse(const char *text, arena_t *arena, resource_t *resource, fault_t *fault);

/* Finds the cards, within a `gpus` resource or else the worker's own CUDA_VISIBLE_DEVICES. */
bool inventory_take(inventory_t *self, const setting_texts_t *declared, fault_t *fault);
void inventory_free(inventory_t *self);

/* Fills in `resources` and `gpus`. */
void inventory_describe(const inventory_t *self, Pb__NodeStatus *node, arena_t *arena);
