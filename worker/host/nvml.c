#include "worker/host/nvml.h"

#include "common/base/log.h"

#include <dlfcn.h>
#include <stdlib.h>

#define LIBRARY "libnvidia-ml.so.1"
#define TEXT_SIZE 96 /* the size that NVML asks for, for both a UUID and a name */
#define CLOCK_SM 1
#define ORDINARY_CORES_MHZ 1e7F /* a card of the early 2020s */

enum {
    STATUS_SUCCESS = 0,
    STATUS_NOT_SUPPORTED = 3,
    STATUS_INSUFFICIENT_SIZE = 7,
};

typedef struct {
    unsigned long long total, free, used;
} card_memory_t;

/* nvmlProcessInfo_v2_t. The _v3 call's entries have had two sizes. */
typedef struct {
    unsigned pid;
    unsigned long long memory;
    unsigned gpu_instance, compute_instance;
} card_user_t;

struct nvml {
    unsigned count;
    int (*init)(void);
    int (*shutdown)(void);
    const char *(*explain)(int status);
    int (*get_count)(unsigned *count);
    int (*get_card)(unsigned index, void **card);
    int (*get_uuid)(void *card, char *text, unsigned size);
    int (*get_name)(void *card, char *text, unsigned size);
    int (*get_memory)(void *card, card_memory_t *memory);
    int (*get_users)(void *card, unsigned *count, card_user_t *users);
    int (*get_clock)(void *card, int clock, unsigned *mhz);
    int (*get_cores)(void *card, unsigned *cores); /* NULL in older drivers */
};

static bool functions_find(nvml_t *self, void *library)
{
    self->get_cores = dlsym(library, "nvmlDeviceGetNumGpuCores");
    return (self->init = dlsym(library, "nvmlInit_v2")) &&
           (self->shutdown = dlsym(library, "nvmlShutdown")) &&
           (self->explain = dlsym(library, "nvmlErrorString")) &&
           (self->get_count = dlsym(library, "nvmlDeviceGetCount_v2")) &&
           (self->get_card = dlsym(library, "nvmlDeviceGetHandleByIndex_v2")) &&
           (self->get_uuid = dlsym(library, "nvmlDeviceGetUUID")) &&
           (self->get_name = dlsym(library, "nvmlDeviceGetName")) &&
           (self->get_memory = dlsym(library, "nvmlDeviceGetMemoryInfo")) &&
           (self->get_clock = dlsym(library, "nvmlDeviceGetMaxClockInfo")) &&
           (self->get_users = dlsym(library, "nvmlDeviceGetComputeRunningProcesses_v2"));
}

/* The library stays loaded, since it may have threads of its own. */
nvml_t *nvml_open(void)
{
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    nvml_t found = {0};

    if (!library)
        return NULL;
    if (!functions_find(&found, library)) {
        log_fault("no GPU is offered: the NVIDIA driver is too old (%s)", dlerror());
        return NULL;
    }
    int status = found.init();
    if (status == STATUS_SUCCESS && (status = found.get_count(&found.count)) != STATUS_SUCCESS)
        found.shutdown();
    if (status == STATUS_SUCCESS)
        return mem_copy(&found, sizeof found);
    log_fault("no GPU is offered: the NVIDIA driver says '%s'", found.explain(status));
    return NULL;
}

void nvml_close(nvml_t **self)
{
    if (*self)
        (*self)->shutdown();
    free(*self);
    *self = NULL;
}

unsigned nvml_count(const nvml_t *self)
{
    return self->count;
}

/* NVML runs no code on a card, so its figures stand in for a calibration. */
static float card_speed(const nvml_t *self, void *card)
{
    unsigned cores, mhz;

    if (!self->get_cores || self->get_cores(card, &cores) != STATUS_SUCCESS ||
        self->get_clock(card, CLOCK_SM, &mhz) != STATUS_SUCCESS)
        return 0;
    return (float)cores * (float)mhz / ORDINARY_CORES_MHZ;
}

Pb__Gpu *nvml_describe(const nvml_t *self, unsigned index, arena_t *arena)
{
    char uuid[TEXT_SIZE], name[TEXT_SIZE];
    card_memory_t memory;
    void *card;
    int status = self->get_card(index, &card);

    if (status != STATUS_SUCCESS ||
        (status = self->get_uuid(card, uuid, sizeof uuid)) != STATUS_SUCCESS) {
        log_fault("GPU %u is not offered: %s", index, self->explain(status));
        return NULL;
    }
    Pb__Gpu *gpu = WIRE_NEW(arena, gpu);
    gpu->id = arena_string(arena, uuid);
    if (self->get_name(card, name, sizeof name) == STATUS_SUCCESS)
        gpu->model = arena_string(arena, name);
    if (self->get_memory(card, &memory) == STATUS_SUCCESS)
        gpu->memory = memory.total;
    gpu->speed = card_speed(self, card);
    return gpu;
}

bool nvml_list_users(const nvml_t *self, unsigned index, pids_t *pids)
{
    card_user_t *users = NULL;
    unsigned count = 0;
    void *card;
    int status = self->get_card(index, &card);

    if (status != STATUS_SUCCESS)
        return false;
    do {
        count += 32; /* for those that start between two calls */
        users = mem_resize(users, count * sizeof *users);
        status = self->get_users(card, &count, users);
    } while (status == STATUS_INSUFFICIENT_SIZE);
    for (unsigned i = 0; status == STATUS_SUCCESS && i < count; i++)
        VECTOR_PUSH(*pids, (pid_t)users[i].pid);
    free(users);
    return status == STATUS_SUCCESS || status == STATUS_NOT_SUPPORTED;
}
