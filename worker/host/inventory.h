/* The GPUs and other resources that this worker offers. */
#pragma once

#include "common/base/fault.h"
#include "common/base/limits.h"
#include "common/config/settings.h"
#include "worker/host/gpu_offer.h"

#define RESOURCE_IDS_LIMIT 1024U

typedef struct {
    char *name;
    uint64_t count;
    char **ids; /* `count` of them, or NULL if it is only counted */
} resource_t;

typedef struct {
    arena_t arena;
    VECTOR(resource_t) resources;
    gpu_offer_t gpus;
} inventory_t;

/* NAME=N or NAME=[ID,...]. */
bool resource_parse(const char *text, arena_t *arena, resource_t *resource, fault_t *fault);

bool inventory_take(inventory_t *self, const setting_texts_t *declared, fault_t *fault);
void inventory_free(inventory_t *self);

/* Fills in `resources` and `gpus`. */
void inventory_describe(const inventory_t *self, Pb__NodeStatus *node, arena_t *arena);
