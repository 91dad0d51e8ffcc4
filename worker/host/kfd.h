/* AMD's cards, from what their compute driver shows in /sys. */
#pragma once

#include "worker/host/gpu.h"

/* With the ids that ROCR_VISIBLE_DEVICES takes. */
void kfd_list(arena_t *arena, gpus_t *gpus);

/* Adds the processes that hold memory on it. */
void kfd_list_users(const gpu_t *gpu, pids_t *pids);
