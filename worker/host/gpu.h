/* A card, or a MIG instance of one, as its driver describes it. */
#pragma once

#include "common/base/process_tree.h"
#include "common/base/wire.h"

typedef struct {
    Pb__Gpu *info;
    unsigned index;      /* of its card, as the maker's tools count */
    const char *card_id; /* differs from its own id for an instance */
    void *handle;        /* NVML's; NULL for another maker's */
    uint32_t kfd_id;     /* AMD's */
} gpu_t;

typedef VECTOR(gpu_t) gpus_t;
