/* NVIDIA's management library. It comes with the driver, so it is opened and not linked. */
#pragma once

#include "common/base/process_tree.h"
#include "common/base/wire.h"

typedef struct nvml nvml_t;

/* NULL where there is no working driver. */
nvml_t *nvml_open(void);
void nvml_close(nvml_t **self);

unsigned nvml_count(const nvml_t *self);

/* With its UUID as its id, in the arena; NULL for a card that does not answer. */
Pb__Gpu *nvml_describe(const nvml_t *self, unsigned index, arena_t *arena);

/* Adds the processes that compute on the card. False if it does not answer. */
bool nvml_list_users(const nvml_t *self, unsigned index, pids_t *pids);
