/* A stand-in for libnvidia-ml.so.1, after the NVML API Reference Guide. The folder $NVML_STAND_IN
 * plays the machine: `cards` has a line "UUID MIB NAME" for each card, `users-N` a line "PID MIB"
 * for each process that computes on card N, `drawing-N` and `mps-N` the same for graphics and MPS,
 * and a file `lost-N` makes that card fall off the bus. With no `cards`, the driver is not loaded.
 * A card has a core for each MiB. Lines whose UUID starts with MIG- are instances of the card above
 * them. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC visibility push(default)
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

enum {
    SUCCESS = 0,
    UNINITIALIZED = 1,
    INVALID_ARGUMENT = 2,
    NOT_FOUND = 6,
    INSUFFICIENT_SIZE = 7,
    DRIVER_NOT_LOADED = 9,
    GPU_IS_LOST = 15,
};

typedef struct {
    char line[200];
    const char *uuid, *name;
    unsigned long long memory;
} card_t;

typedef struct {
    unsigned pid;
    unsigned long long memory;
    unsigned gpu_instance, compute_instance;
} user_t;

static card_t cards[16];
static unsigned card_count, inits;

static FILE *file_open(const char *name, const card_t *card)
{
    const char *folder = getenv("NVML_STAND_IN");
    char path[4096];

    if (card)
        snprintf(path, sizeof path, "%s/%s-%d", folder ? folder : "", name, (int)(card - cards));
    else
        snprintf(path, sizeof path, "%s/%s", folder ? folder : "", name);
    return fopen(path, "re");
}

static int card_check(const card_t *card)
{
    FILE *lost = file_open("lost", card);

    if (lost)
        fclose(lost);
    return !inits ? UNINITIALIZED : lost ? GPU_IS_LOST : SUCCESS;
}

static int text_give(const card_t *card, const char *text, char *out, unsigned size)
{
    if (strlen(text) >= size)
        return INSUFFICIENT_SIZE;
    memcpy(out, text, strlen(text) + 1);
    return card_check(card);
}

int nvmlInit_v2(void)
{
    FILE *file = file_open("cards", NULL);

    if (!file)
        return DRIVER_NOT_LOADED;
    for (card_count = 0; card_count < 16; card_count++) {
        card_t *card = &cards[card_count];
        char *rest = fgets(card->line, sizeof card->line, file);
        if (!rest)
            break;
        card->uuid = strsep(&rest, " ");
        card->memory = rest ? strtoull(strsep(&rest, " "), NULL, 10) << 20 : 0;
        card->name = rest ? strsep(&rest, "\n") : "";
    }
    fclose(file);
    inits++;
    return SUCCESS;
}

int nvmlShutdown(void)
{
    if (!inits)
        return UNINITIALIZED;
    inits--;
    return SUCCESS;
}

const char *nvmlErrorString(int status)
{
    return status == DRIVER_NOT_LOADED ? "Driver Not Loaded"
           : status == GPU_IS_LOST     ? "GPU is lost"
                                       : "Unknown Error";
}

static int is_instance(const card_t *card)
{
    return card < cards + card_count && strncmp(card->uuid, "MIG-", 4) == 0;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = 0;
    for (unsigned i = 0; i < card_count; i++)
        *count += !is_instance(&cards[i]);
    return inits ? SUCCESS : UNINITIALIZED;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, card_t **card)
{
    for (*card = cards; *card < cards + card_count; ++*card)
        if (!is_instance(*card) && index-- == 0)
            return card_check(*card);
    return INVALID_ARGUMENT;
}

int nvmlDeviceGetMigMode(const card_t *card, unsigned *current, unsigned *pending)
{
    *current = *pending = (unsigned)is_instance(card + 1);
    return card_check(card);
}

int nvmlDeviceGetMaxMigDeviceCount(const card_t *card, unsigned *count)
{
    *count = is_instance(card + 1) ? 7 : 0;
    return SUCCESS;
}

/* The first place is empty. */
int nvmlDeviceGetMigDeviceHandleByIndex(card_t *card, unsigned index, card_t **instance)
{
    for (*instance = card + 1; is_instance(*instance); ++*instance)
        if (*instance == card + index)
            return SUCCESS;
    return NOT_FOUND;
}

int nvmlDeviceGetUUID(const card_t *card, char *out, unsigned size)
{
    return text_give(card, card->uuid, out, size);
}

int nvmlDeviceGetName(const card_t *card, char *out, unsigned size)
{
    return text_give(card, card->name, out, size);
}

/* Total, free and used. */
int nvmlDeviceGetMemoryInfo(const card_t *card, unsigned long long memory[3])
{
    memory[0] = memory[1] = card->memory;
    memory[2] = 0;
    return card_check(card);
}

int nvmlDeviceGetNumGpuCores(const card_t *card, unsigned *cores)
{
    *cores = (unsigned)(card->memory >> 20);
    return card_check(card);
}

/* The clocks are graphics, SM, memory and video. */
int nvmlDeviceGetMaxClockInfo(const card_t *card, int clock, unsigned *mhz)
{
    static const unsigned clocks[] = {1400, 1500, 9000, 1200};

    if (clock < 0 || clock > 3)
        return INVALID_ARGUMENT;
    *mhz = clocks[clock];
    return card_check(card);
}

static int users_give(const char *name, const card_t *card, unsigned *count, user_t *users)
{
    FILE *file = file_open(name, card);
    unsigned room = *count;
    char line[32];

    for (*count = 0; file && fgets(line, sizeof line, file); ++*count)
        if (*count < room)
            users[*count] = (user_t){strtoul(line, NULL, 10),
                                     strtoull(line + strcspn(line, " "), NULL, 10) << 20,
                                     UINT32_MAX, UINT32_MAX};
    if (file)
        fclose(file);
    return *count > room ? INSUFFICIENT_SIZE : card_check(card);
}

int nvmlDeviceGetComputeRunningProcesses_v2(const card_t *card, unsigned *count, user_t *users)
{
    return users_give("users", card, count, users);
}

int nvmlDeviceGetGraphicsRunningProcesses_v2(const card_t *card, unsigned *count, user_t *users)
{
    return users_give("drawing", card, count, users);
}

int nvmlDeviceGetMPSComputeRunningProcesses_v2(const card_t *card, unsigned *count, user_t *users)
{
    return users_give("mps", card, count, users);
}
