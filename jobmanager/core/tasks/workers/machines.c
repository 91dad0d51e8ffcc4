#include "jobmanager/core/tasks/workers/machines.h"

#include <string.h>

/* The listener gives a number, IPv4 perhaps in its IPv6 form, or words for a local socket. */
const char *machine_address(const worker_t *worker)
{
    const char *host = worker->address;

    if (strchr(host, '.') && strchr(host, ':'))
        host = strrchr(host, ':') + 1;

    bool is_own =
        strncmp(host, "127.", strlen("127.")) == 0 || strcmp(host, "::1") == 0 || strchr(host, ' ');

    return is_own ? "" : host;
}

static uint64_t address_hash(const worker_t *worker)
{
    uint64_t hash = 0;

    for (const char *at = machine_address(worker); *at; at++)
        hash = hash * 131 + (unsigned char)*at;
    return hash;
}

/* Machines behind one router share an address, and cloned ones a name. */
static bool share_machine(const worker_t *one, const worker_t *other)
{
    return strcmp(machine_address(one), machine_address(other)) == 0 &&
           strcmp(one->row.host, other->row.host) == 0;
}

uint32_t machines_place(machines_t *self, const worker_t *worker)
{
    uint64_t hash = address_hash(worker);

    for (uint32_t i = 0; i < self->count; i++)
        if (self->at[i].hash == hash && share_machine(self->at[i].first, worker))
            return i;
    VECTOR_PUSH(*self, (machine_t){worker, hash, 0});
    return (uint32_t)self->count - 1;
}

uint32_t machines_admit(machines_t *self, const job_t *job, const worker_t *worker, uint32_t wanted)
{
    if (!job->options->per_machine || wanted == 0)
        return wanted;

    uint32_t place = machines_place(self, worker);
    uint32_t admitted = MIN(wanted, job->options->per_machine - self->at[place].members);

    self->at[place].members += admitted;
    return admitted;
}
