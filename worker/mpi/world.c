#include "worker/mpi/world.h"

#include "common/base/limits.h"
#include "common/task/ticket.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Libraries take ranks with one host name for neighbours, which those of two workers are not. */
static char *name_choose(const world_t *self, const char *host)
{
    for (size_t i = 0; i < self->nodes.count; i++)
        if (strcmp(self->nodes.at[i].name, host) == 0)
            return mem_format("%s_%zu", host, self->nodes.count + 1);
    return mem_string(host);
}

bool world_parse(world_t *self, char **arguments, const char *secret)
{
    curve_key_t key;
    uint32_t number;

    *self = (world_t){.rank = (uint32_t)strtoul(arguments[0], NULL, 10), .hub = arguments[1]};
    for (char *rest = mem_string(arguments[2]), *host; (host = strsep(&rest, ","));) {
        unsigned long count = strtoul(host, &host, 10);

        if (*host != '*' || count == 0 || count > TOGETHER_LIMIT)
            return false;

        world_node_t node = {self->size, (uint32_t)count, name_choose(self, host + 1)};

        if (self->rank >= node.first)
            self->node = (uint32_t)self->nodes.count;
        VECTOR_PUSH(self->nodes, node);
        self->size += node.count;
    }
    if (self->rank >= self->size || !secret || !key_parse(secret, &key))
        return false;
    self->keys = key_pair_from_secret(&key);
    memcpy(&number, secret_derive(&key, 'n', 0, 0).bytes, sizeof number);
    self->name = mem_format("jm-%08x", number);
    return true;
}

static char **variable_find(const variables_t *self, const char *entry)
{
    size_t length = strcspn(entry, "=");

    for (size_t i = 0; i < self->count; i++)
        if (strncmp(self->at[i], entry, length) == 0 && self->at[i][length] == '=')
            return &self->at[i];
    return NULL;
}

void variables_put(variables_t *self, bool replaces, const char *format, ...)
{
    va_list values;

    va_start(values, format);

    char *entry = mem_vformat(format, values), **old = variable_find(self, entry);

    va_end(values);
    if (!old)
        VECTOR_PUSH(*self, entry);
    else if (replaces)
        *old = entry;
    else
        free(entry);
}

const char *variables_get(const variables_t *self, const char *name)
{
    char **entry = variable_find(self, name);

    return entry ? *entry + strlen(name) + 1 : NULL;
}

void world_say(const world_t *self, const char *format, ...)
{
    va_list values;

    va_start(values, format);

    char *text = mem_vformat(format, values);

    va_end(values);
    dprintf(STDERR_FILENO, "jm: rank %u: %s\n", self->rank, text);
    free(text);
}
