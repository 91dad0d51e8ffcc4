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
    self->gpus.is_declared = gpus.name;
    self->gpus.declared_count = gpus.count;
    self->gpus.declared_ids = gpus.ids;
    return gpu_offer_make(&self->gpus, &self->arena, fault);
}

void inventory_free(inventory_t *self)
{
    nvml_close(&self->gpus.nvml);
    free(self->resources.at);
    arena_clear(&self->arena);
}

void inventory_describe(const inventory_t *self, Pb__NodeStatus *node, arena_t *arena)
{
    node->gpus = arena_alloc(arena, self->gpus.count * sizeof(Pb__Gpu *));
    for (node->n_gpus = 0; node->n_gpus < self->gpus.count; node->n_gpus++)
        node->gpus[node->n_gpus] = self->gpus.at[node->n_gpus].info;
    node->resources = arena_alloc(arena, self->resources.count * sizeof(Pb__Resource *));
    for (size_t i = 0; i < self->resources.count; i++) {
        Pb__Resource *resource = node->resources[node->n_resources++] = WIRE_NEW(arena, resource);
        resource->name = self->resources.at[i].name;
        resource->count = self->resources.at[i].count;
    }
}
