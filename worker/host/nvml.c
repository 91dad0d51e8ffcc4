#include "worker/host/nvml.h"

#include "common/base/kernel_file.h"
#include "common/base/limits.h"
#include "common/base/log.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define LIBRARY "libnvidia-ml.so.1"
#define TEXT_SIZE 96 /* the size that NVML asks for, for both a UUID and a name */
#define CLOCK_SM 1
#define MIG_ENABLED 1
#define MPS_SERVER "nvidia-cuda-mps\n" /* as /proc cuts its name */
#define WINDOW_MEMORY_LIMIT GIB
#define ORDINARY_CORES_MHZ 1e7F /* a card of the early 2020s */

enum {
    STATUS_SUCCESS = 0,
    STATUS_NOT_SUPPORTED = 3,
    STATUS_NO_PERMISSION = 4,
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

typedef int users_call_t(void *card, unsigned *count, card_user_t *users);
typedef VECTOR(card_user_t) card_users_t;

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
    users_call_t *get_computing, *get_drawing, *get_mps_clients;
    int (*get_mig_mode)(void *card, unsigned *current, unsigned *pending);
    int (*get_instance_limit)(void *card, unsigned *count);
    int (*get_instance)(void *card, unsigned index, void **instance);
    int (*get_clock)(void *card, int clock, unsigned *mhz);
    int (*get_cores)(void *card, unsigned *cores); /* NULL in older drivers, like MPS's */
};

static bool functions_find(nvml_t *self, void *library)
{
    self->get_mps_clients = dlsym(library, "nvmlDeviceGetMPSComputeRunningProcesses_v2");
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
           (self->get_mig_mode = dlsym(library, "nvmlDeviceGetMigMode")) &&
           (self->get_instance_limit = dlsym(library, "nvmlDeviceGetMaxMigDeviceCount")) &&
           (self->get_instance = dlsym(library, "nvmlDeviceGetMigDeviceHandleByIndex")) &&
           (self->get_drawing = dlsym(library, "nvmlDeviceGetGraphicsRunningProcesses_v2")) &&
           (self->get_computing = dlsym(library, "nvmlDeviceGetComputeRunningProcesses_v2"));
}

/* The library stays loaded, since it may have threads of its own. */
nvml_t *nvml_open(fault_t *fault)
{
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    nvml_t found = {0};

    if (!library)
        return NULL;
    if (!functions_find(&found, library)) {
        fault_record(fault, FAULT_FAILED, "the NVIDIA driver is too old (%s)", dlerror());
        return NULL;
    }
    int status = found.init();
    if (status == STATUS_SUCCESS && (status = found.get_count(&found.count)) != STATUS_SUCCESS)
        found.shutdown();
    if (status == STATUS_SUCCESS)
        return mem_copy(&found, sizeof found);
    fault_record(fault, FAULT_FAILED, "the NVIDIA driver says '%s'", found.explain(status));
    return NULL;
}

void nvml_close(nvml_t **self)
{
    if (*self)
        (*self)->shutdown();
    free(*self);
    *self = NULL;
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

/* NULL if it does not answer. */
static Pb__Gpu *describe(const nvml_t *self, void *card, arena_t *arena)
{
    char uuid[TEXT_SIZE], name[TEXT_SIZE];
    card_memory_t memory;

    if (self->get_uuid(card, uuid, sizeof uuid) != STATUS_SUCCESS)
        return NULL;
    Pb__Gpu *gpu = WIRE_NEW(arena, gpu);
    gpu->id = arena_string(arena, uuid);
    if (self->get_name(card, name, sizeof name) == STATUS_SUCCESS)
        gpu->model = arena_string(arena, name);
    if (self->get_memory(card, &memory) == STATUS_SUCCESS)
        gpu->memory = memory.total;
    return gpu;
}

/* Their places may have gaps. An instance has about the share of the cores that it has of the
 * memory. */
static void instances_list(const nvml_t *self, gpu_t card, arena_t *arena, gpus_t *gpus)
{
    size_t before = gpus->count;
    unsigned limit = 0;

    self->get_instance_limit(card.handle, &limit);
    for (unsigned place = 0; place < limit; place++) {
        gpu_t gpu = card;

        if (self->get_instance(card.handle, place, &gpu.handle) != STATUS_SUCCESS ||
            !(gpu.info = describe(self, gpu.handle, arena)))
            continue;
        gpu.info->alone = true;
        gpu.info->speed =
            card.info->speed * (float)gpu.info->memory / (float)MAX(card.info->memory, 1);
        VECTOR_PUSH(*gpus, gpu);
    }
    if (gpus->count == before)
        log_fault("GPU %u is not offered: it is in MIG mode, and has no instance", card.index);
}

void nvml_list(const nvml_t *self, arena_t *arena, gpus_t *gpus)
{
    for (unsigned index = 0; index < self->count; index++) {
        gpu_t card = {.index = index};
        int status = self->get_card(index, &card.handle);
        unsigned mode, pending;

        if (status != STATUS_SUCCESS || !(card.info = describe(self, card.handle, arena))) {
            log_fault("GPU %u is not offered: %s", index,
                      status ? self->explain(status) : "it has no UUID");
            continue;
        }
        card.card_id = card.info->id;
        card.info->speed = card_speed(self, card.handle);
        if (self->get_mig_mode(card.handle, &mode, &pending) == STATUS_SUCCESS &&
            mode == MIG_ENABLED)
            instances_list(self, card, arena, gpus);
        else
            VECTOR_PUSH(*gpus, card);
    }
}

static bool users_add(users_call_t *call, void *card, card_users_t *users)
{
    unsigned count = 0;
    int status;

    do {
        count += 32; /* for those that start between two calls */
        VECTOR_RESERVE(*users, count);
        status = call(card, &count, users->at + users->count);
    } while (status == STATUS_INSUFFICIENT_SIZE);
    users->count += status == STATUS_SUCCESS ? count : 0;
    return status == STATUS_SUCCESS || status == STATUS_NOT_SUPPORTED ||
           status == STATUS_NO_PERMISSION;
}

/* Browsers, editors and file managers hold small compute contexts for as long as they are open. */
static bool is_window(const card_user_t *user, const card_users_t *drawing)
{
    for (size_t i = 0; user->memory < WINDOW_MEMORY_LIMIT && i < drawing->count; i++)
        if (drawing->at[i].pid == user->pid)
            return true;
    return false;
}

static bool is_mps_server(const card_user_t *user)
{
    arena_t arena = {0};
    const char *folder = arena_format(&arena, "/proc/%u", user->pid);
    bool is = strcmp(kernel_file_read(&arena, folder, "comm"), MPS_SERVER) == 0;

    arena_clear(&arena);
    return is;
}

bool nvml_list_users(const nvml_t *self, const gpu_t *gpu, pids_t *pids)
{
    card_users_t users = {0}, drawing = {0};
    bool answers = users_add(self->get_computing, gpu->handle, &users);

    if (users.count > 0)
        users_add(self->get_drawing, gpu->handle, &drawing);
    if (users.count > 0 && self->get_mps_clients)
        users_add(self->get_mps_clients, gpu->handle, &users);
    for (const card_user_t *user = users.at; user < users.at + users.count; user++)
        if (!is_window(user, &drawing) && !(self->get_mps_clients && is_mps_server(user)))
            VECTOR_PUSH(*pids, (pid_t)user->pid);
    free(users.at);
    free(drawing.at);
    return answers;
}
