/* NVIDIA's management library. It comes with the driver, so it is opened and not linked. */
#pragma once

#include "common/base/fault.h"
#include "worker/host/gpu.h"

typedef struct nvml nvml_t;

/* NULL where there is no working driver, and with a fault if there is one that does not work. */
nvml_t *nvml_open(fault_t *fault);
void nvml_close(nvml_t **self);

/* With UUIDs as their ids. A card in MIG mode gives its instances. */
void nvml_list(const nvml_t *self, arena_t *arena, gpus_t *gpus);

/* Adds the processes that compute on it. False if it does not answer. */
bool nvml_list_users(const nvml_t *self, const gpu_t *gpu, pids_t *pids);
