#include "worker/host/inventory.h"

#include "common/base/units.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define GPUS_RESOURCE "gpus"

static char *trimmed(char *text, const char *unwanted)
{
    text += strspn(text, unwanted);
    for (size_t length = strlen(text); length > 0 && strchr(unwanted, text[length - 1]); length--)
        text[length - 1] = '\0';
    return text;
}

static bool ids_parse(char *list, arena_t *arena, resource_t *resource, fault_t *fault)
{
    resource->ids = arena_alloc(arena, (strlen(list) + 1) * sizeof *resource->ids);
    for (char *id; (id = strsep(&list, ","));) {
        id = trimmed(id, " \t\"'");
        if (!*id)
            continue;
        if (resource->count == RESOURCE_IDS_LIMIT)
            return fault_set(fault, FAULT_INPUT, "%s has over %u ids: give a count", resource->name,
                             RESOURCE_IDS_LIMIT);
        for (size_t i = 0; i < resource->count; i++)
            if (strcmp(resource->ids[i], id) == 0)
                return fault_set(fault, FAULT_INPUT, "%s lists '%s' twice", resource->name, id);
        resource->ids[resource->count++] = id;
    }
    return true;
}

static bool name_check(const char *name, fault_t *fault)
{
    bool plain = *name && strlen(name) <= NAME_LIMIT;

    for (const char *at = name; *at; at++)
        plain = plain && (isalnum((unsigned char)*at) || strchr("_-.", *at));
    if (!plain)
        return fault_set(fault, FAULT_INPUT,
                         "'%s' is no name for a resource: use letters, digits, '_', '-' and '.'",
                         name);
    if (strcasecmp(name, "cpus") == 0 || strcasecmp(name, "memory") == 0)
        return fault_set(fault, FAULT_INPUT, "set %s with --%s", name,
                         strcasecmp(name, "cpus") == 0 ? "slots" : "memory");
    return true;
}

bool resource_parse(const char *text, arena_t *arena, resource_t *resource, fault_t *fault)
{
    char *value = arena_string(arena, text);

    *resource = (resource_t){.name = trimmed(strsep(&value, "="), " \t")};
    if (!value)
        return fault_set(fault, FAULT_INPUT, "expected NAME=N or NAME=[ID,...], not '%s'", text);
    if (!name_check(resource->name, fault))
        return false;
    if (strcasecmp(resource->name, GPUS_RESOURCE) == 0 || strcasecmp(resource->name, "gpu") == 0)
        resource->name = GPUS_RESOURCE;
    value = trimmed(value, " \t");
    if (*value != '[')
        return units_parse_count(value, 0, INT64_MAX, &resource->count, fault);
    if (value[strlen(value) - 1] != ']')
        return fault_set(fault, FAULT_INPUT, "the ids in '%s' lack their closing ']'", text);
    return ids_parse(trimmed(value, "[]"), arena, resource, fault);
}

static void card_add(inventory_t *self, Pb__Gpu *gpu, unsigned nvml_index)
{
    for (size_t i = 0; i < self->gpu_count; i++)
        if (strcmp(self->gpus[i]->id, gpu->id) == 0)
            return;
    self->nvml_indexes[self->gpu_count] = nvml_index;
    self->gpus[self->gpu_count++] = gpu;
}

/* An id is an index, as nvidia-smi shows them, or the start of a UUID. */
static bool card_add_named(inventory_t *self, const char *id)
{
    for (unsigned index = 0; index < nvml_count(self->nvml); index++) {
        bool by_uuid = strncmp(id, "GPU-", 4) == 0;
        if (!by_uuid && strcmp(id, arena_format(&self->arena, "%u", index)) != 0)
            continue;
        Pb__Gpu *gpu = nvml_describe(self->nvml, index, &self->arena);
        if (gpu && (!by_uuid || strncmp(gpu->id, id, strlen(id)) == 0)) {
            card_add(self, gpu, index);
            return true;
        }
    }
    return false;
}

static void cards_add_first(inventory_t *self, uint64_t most)
{
    for (unsigned index = 0; index < nvml_count(self->nvml) && self->gpu_count < most; index++) {
        Pb__Gpu *gpu = nvml_describe(self->nvml, index, &self->arena);
        if (gpu)
            card_add(self, gpu, index);
    }
}

static void cards_add_unseen(inventory_t *self, const resource_t *declared)
{
    for (unsigned i = 0; i < declared->count; i++) {
        Pb__Gpu *gpu = WIRE_NEW(&self->arena, gpu);
        gpu->id = declared->ids ? declared->ids[i] : arena_format(&self->arena, "%u", i);
        card_add(self, gpu, i);
    }
}

static bool cards_add_declared(inventory_t *self, const resource_t *declared, fault_t *fault)
{
    if (declared->count > GPUS_LIMIT)
        return fault_set(fault, FAULT_INPUT, "a worker has at most %u GPUs", GPUS_LIMIT);
    if (!self->nvml)
        cards_add_unseen(self, declared);
    else if (!declared->ids)
        cards_add_first(self, declared->count);
    for (size_t i = 0; self->nvml && declared->ids && i < declared->count; i++)
        if (!card_add_named(self, declared->ids[i]))
            return fault_set(
                fault, FAULT_INPUT,
                "this machine has no GPU '%s': 'nvidia-smi -L' lists those that it has",
                declared->ids[i]);
    return true;
}

/* As CUDA does, it takes the ids before the first that names no card. */
static void cards_add_visible(inventory_t *self)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    char *list = visible ? arena_string(&self->arena, visible) : NULL;

    if (!visible)
        cards_add_first(self, GPUS_LIMIT);
    for (char *id; self->gpu_count < GPUS_LIMIT && (id = strsep(&list, ","));)
        if (!card_add_named(self, trimmed(id, " ")))
            break;
}

static bool resources_read(inventory_t *self, const setting_texts_t *declared, resource_t *gpus,
                           fault_t *fault)
{
    for (size_t i = 0; i < declared->count; i++) {
        resource_t resource;

        if (!resource_parse(declared->at[i], &self->arena, &resource, fault))
            return false;
        bool is_gpus = strcmp(resource.name, GPUS_RESOURCE) == 0, repeated = is_gpus && gpus->name;
        for (size_t j = 0; j < self->resources.count; j++)
            repeated = repeated || strcmp(self->resources.at[j].name, resource.name) == 0;
        if (repeated)
            return fault_set(fault, FAULT_INPUT, "the resource %s is given twice", resource.name);
        if (is_gpus)
            *gpus = resource;
        else
            VECTOR_PUSH(self->resources, resource);
    }
    return true;
}

bool inventory_take(inventory_t *self, const setting_texts_t *declared, fault_t *fault)
{
    resource_t gpus = {0};

    if (!resources_read(self, declared, &gpus, fault))
        return false;
    self->nvml = nvml_open();
    if (self->nvml && nvml_count(self->nvml) == 0)
        nvml_close(&self->nvml);
    self->manages_gpus = self->nvml || gpus.name;
    if (gpus.name)
        return cards_add_declared(self, &gpus, fault);
    if (self->nvml)
        cards_add_visible(self);
    return true;
}

void inventory_free(inventory_t *self)
{
    nvml_close(&self->nvml);
    free(self->resources.at);
    arena_clear(&self->arena);
}

void inventory_describe(const inventory_t *self, Pb__NodeStatus *node, arena_t *arena)
{
    node->gpus = (Pb__Gpu **)self->gpus;
    node->n_gpus = self->gpu_count;
    node->resources = arena_alloc(arena, self->resources.count * sizeof(Pb__Resource *));
    for (size_t i = 0; i < self->resources.count; i++) {
        Pb__Resource *resource = node->resources[node->n_resources++] = WIRE_NEW(arena, resource);
        resource->name = self->resources.at[i].name;
        resource->count = self->resources.at[i].count;
    }
}
