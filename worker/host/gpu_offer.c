#include "worker/host/gpu_offer.h"

#include "common/base/log.h"
#include "common/files/system_libraries.h"
#include "worker/host/kfd.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ROCM_RUNTIME "libhsa-runtime64.so.1"
#define LEAST_AMD_MEMORY (3 * GIB) /* graphics that are built into a processor have less */

static void gpu_add(gpu_offer_t *self, gpu_t gpu)
{
    for (size_t i = 0; i < self->count; i++)
        if (strcmp(self->at[i].info->id, gpu.info->id) == 0)
            return;
    if (self->count == GPUS_LIMIT)
        return;
    self->at[self->count] = gpu;
    self->count++;
}

/* An index, or the start of a UUID. A card's name stands for all its instances. */
static bool named_add(gpu_offer_t *self, const gpus_t *found, const char *name)
{
    size_t length = strlen(name);
    bool is_index = length > 0 && strspn(name, "0123456789") == length;
    const gpu_t *first = NULL;

    for (const gpu_t *gpu = found->at; length > 0 && gpu < found->at + found->count; gpu++) {
        bool names_card = is_index ? gpu->index == strtoul(name, NULL, 10)
                                   : strncmp(gpu->card_id, name, length) == 0;

        if (names_card ? !first || first->index == gpu->index
                       : !first && !is_index && strncmp(gpu->info->id, name, length) == 0) {
            first = gpu;
            gpu_add(self, *gpu);
        }
    }
    return first;
}

static bool declared_add(gpu_offer_t *self, const gpus_t *found, arena_t *arena, fault_t *fault)
{
    if (self->declared_count > GPUS_LIMIT)
        return fault_set(fault, FAULT_INPUT, "a worker has at most %u GPUs", GPUS_LIMIT);
    for (unsigned i = 0; i < self->declared_count; i++) {
        char *id = self->declared_ids ? self->declared_ids[i] : NULL;

        if (found->count == 0) {
            gpu_t unseen = {.info = WIRE_NEW(arena, gpu)};

            unseen.info->id = id ?: arena_format(arena, "%u", i);
            gpu_add(self, unseen);
        } else if (!id && i < found->count) {
            gpu_add(self, found->at[i]);
        } else if (id && !named_add(self, found, id)) {
            return fault_set(fault, FAULT_INPUT,
                             "this machine has no GPU '%s': '%s' lists those that it has", id,
                             self->is_amd ? "rocminfo" : "nvidia-smi -L");
        }
    }
    return true;
}

/* As CUDA does, it takes the ids before the first that names no card. */
static void visible_add(gpu_offer_t *self, const gpus_t *found, arena_t *arena)
{
    const char *variable = self->is_amd && getenv("ROCR_VISIBLE_DEVICES") ? "ROCR_VISIBLE_DEVICES"
                                                                          : "CUDA_VISIBLE_DEVICES";
    char *list = getenv(variable) ? arena_string(arena, getenv(variable)) : NULL;

    for (size_t i = 0; !list && i < found->count; i++)
        if (!self->is_amd || found->at[i].info->memory >= LEAST_AMD_MEMORY)
            gpu_add(self, found->at[i]);
    for (const char *id; list && (id = strtok_r(list, ", ", &list));)
        if (!named_add(self, found, id)) {
            if (strcmp(id, "-1") != 0)
                log_fault("'%s' in %s is no GPU that a driver shows, so neither it nor those after "
                          "it are offered",
                          id, variable);
            return;
        }
}

/* Many desktops have a Radeon only for their screen, where a job for CUDA would run on the CPU. */
static bool amd_is_wanted(const gpu_offer_t *self, arena_t *arena)
{
    system_libraries_t system = {0};
    elf_file_t file;
    bool wanted = self->is_declared || getenv("ROCR_VISIBLE_DEVICES") ||
                  getenv("CUDA_VISIBLE_DEVICES") || access("/opt/rocm", F_OK) == 0 ||
                  system_libraries_find(&system, arena, ROCM_RUNTIME, &file);

    free(system.cache.at);
    return wanted;
}

bool gpu_offer_make(gpu_offer_t *self, arena_t *arena, fault_t *fault)
{
    bool is_again = self->awaits_driver, made = true;
    fault_t driver = {0};
    gpus_t found = {0};

    self->nvml = nvml_open(&driver);
    if (is_again && !self->nvml)
        return true;
    if (self->nvml)
        nvml_list(self->nvml, arena, &found);
    if (found.count == 0 && amd_is_wanted(self, arena)) {
        kfd_list(arena, &found);
        self->is_amd = found.count > 0;
    }
    self->awaits_driver = driver.kind != FAULT_NONE && !self->is_amd && !self->is_declared;
    self->restricts_tasks = self->is_declared || self->awaits_driver || self->nvml || found.count;
    if (self->awaits_driver)
        log_fault("no GPU is offered for now: %s", driver.text);
    else if (self->is_declared)
        made = declared_add(self, &found, arena, fault);
    else
        visible_add(self, &found, arena);
    free(found.at);
    return made;
}

bool gpu_offer_list_users(const gpu_offer_t *self, size_t place, pids_t *pids)
{
    const gpu_t *gpu = &self->at[place];

    if (gpu->kfd_id)
        kfd_list_users(gpu, pids);
    return !gpu->handle || nvml_list_users(self->nvml, gpu, pids);
}
