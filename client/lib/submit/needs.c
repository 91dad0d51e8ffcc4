#include "client/lib/submit/needs.h"

#include "client/lib/connection/error.h"
#include "common/base/units.h"

#include <ctype.h>
#include <string.h>

Pb__Needs *needs_of(draft_t *draft)
{
    if (!draft->options.needs)
        draft->options.needs = WIRE_NEW(&draft->arena, needs);
    return draft->options.needs;
}

bool needs_set_cpus(draft_t *draft, const char *text)
{
    uint64_t count;

    if (!units_parse_count(text, 1, SLOTS_LIMIT, &count, error_fault()))
        return false;
    needs_of(draft)->cpus = (uint32_t)count;
    return true;
}

/* Other schedulers take a bare number as megabytes, and here it would be bytes. */
static bool memory_parse(const char *text, uint64_t *field)
{
    uint64_t size;

    if (!units_parse_size(text, &size, error_fault()))
        return false;
    if (size > 0 && size < MIB)
        return error_set(FAULT_INPUT, "'%s' is less than 1M: give a unit, as in 512M or 8G", text);
    *field = size;
    return true;
}

bool needs_set_memory(draft_t *draft, const char *text)
{
    return memory_parse(text, &needs_of(draft)->memory);
}

bool needs_set_gpu_memory(draft_t *draft, const char *text)
{
    return memory_parse(text, &needs_of(draft)->gpu_memory);
}

/* Not strtod, which follows the locale. Digits finer than a share are dropped. */
static bool shares_parse(const char *text, uint64_t *shares)
{
    const char *at = text;

    for (*shares = 0; isdigit((unsigned char)*at) && *shares <= GPUS_LIMIT * GPU_SHARES; at++)
        *shares = *shares * 10 + (uint64_t)(*at - '0') * GPU_SHARES;
    if (*at == '.')
        for (uint64_t unit = GPU_SHARES / 10; isdigit((unsigned char)*++at); unit /= 10)
            *shares += (uint64_t)(*at - '0') * unit;
    return !*at && (*shares > 0 || (strchr(text, '0') && !strpbrk(text, "123456789")));
}

bool needs_set_gpus(draft_t *draft, const char *text)
{
    bool optional = strncmp(text, "0-", 2) == 0;
    uint64_t shares;

    if (!shares_parse(text + (optional ? 2 : 0), &shares) || shares > GPUS_LIMIT * GPU_SHARES ||
        (shares > GPU_SHARES && shares % GPU_SHARES != 0))
        return error_set(FAULT_INPUT,
                         "'%s' is not a number of cards up to %u, a part of one such as 0.5, or "
                         "0-1 for one if it is free",
                         text, GPUS_LIMIT);
    needs_of(draft)->gpu_shares = (uint32_t)shares;
    needs_of(draft)->gpu_optional = optional && shares > 0;
    return true;
}

static bool resource_put(draft_t *draft, char *name, uint64_t count)
{
    Pb__Needs *needs = needs_of(draft);

    if (!needs->resources)
        needs->resources = arena_alloc(&draft->arena, RESOURCES_LIMIT * sizeof *needs->resources);
    for (size_t i = 0; i < needs->n_resources; i++)
        if (strcmp(needs->resources[i]->name, name) == 0)
            needs->resources[i] = needs->resources[--needs->n_resources];
    if (count == 0)
        return true;
    if (needs->n_resources == RESOURCES_LIMIT)
        return error_set(FAULT_INPUT, "a job can ask for at most %u resources", RESOURCES_LIMIT);
    Pb__Resource *resource = WIRE_NEW(&draft->arena, resource);
    resource->name = name;
    resource->count = count;
    needs->resources[needs->n_resources++] = resource;
    return true;
}

bool needs_add_resource(draft_t *draft, const char *text)
{
    char *amount = arena_string(&draft->arena, text), *name = strsep(&amount, "=");
    uint64_t count = 1;

    if (!*name || strlen(name) > NAME_LIMIT)
        return error_set(FAULT_INPUT, "'%s' is not NAME=N", text);
    if (strcasecmp(name, "gpus") == 0 || strcasecmp(name, "gpu") == 0)
        return needs_set_gpus(draft, amount ? amount : "1");
    if (amount && strcasecmp(name, "cpus") == 0)
        return needs_set_cpus(draft, amount);
    if (amount && strcasecmp(name, "memory") == 0)
        return needs_set_memory(draft, amount);
    return (!amount || units_parse_count(amount, 0, UINT32_MAX, &count, error_fault())) &&
           resource_put(draft, name, count);
}
