#include "jobmanager/core/schedule/roster.h"
#include "common/task/ticket.h"
#include "jobmanager/core/state/extras.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/tasks/credentials.h"
#include "jobmanager/core/tasks/workers/machines.h"

#include <stdlib.h>
#include <string.h>

/* Below the ports that Linux hands out by itself, and below PyTorch's default. */
#define FIRST_PORT 27400U
#define PORT_PAIRS 1000U

/* Differs between clusters that share a machine, and between the starts of one job. */
static uint32_t pair_preferred(const core_t *core, const job_t *job, uint32_t attempt)
{
    curve_key_t own = secret_derive(&core->settings.secret, 'p', 0, 0);
    uint32_t offset;

    memcpy(&offset, own.bytes, sizeof offset);
    return (uint32_t)((offset + job->row.id + 337 * (uint64_t)attempt) % PORT_PAIRS);
}

/* A restarted manager has forgotten the choice, which was nearly always the preferred one. */
static void pairs_mark(const core_t *core, const worker_t *worker, bool taken[PORT_PAIRS])
{
    const job_worker_t *job_worker;

    LIST_FOREACH (job_worker, &worker->job_workers, in_worker) {
        const job_t *job = job_worker->job;
        const span_t *span = LIST_FIRST(&job_worker->leased);

        if (job->extras->port)
            taken[(job->extras->port - FIRST_PORT) / 2] |= job->leased > 0;
        else if (span && job_runs_together(job))
            taken[pair_preferred(core, job, span->row.attempt)] = true;
    }
}

static uint32_t port_choose(core_t *core, job_t *job, const worker_t *first, uint32_t attempt)
{
    uint32_t pair = pair_preferred(core, job, attempt);
    bool taken[PORT_PAIRS] = {0};

    for (size_t i = 0; i < core->workers.count; i++)
        if (strcmp(core->workers.at[i]->row.host, first->row.host) == 0)
            pairs_mark(core, core->workers.at[i], taken);
    for (uint32_t tries = 0; tries < PORT_PAIRS && taken[pair]; tries++)
        pair = (pair + 1) % PORT_PAIRS;
    return job_extras(job)->port = FIRST_PORT + 2 * pair;
}

Pb__Roster *roster_make(core_t *core, job_t *job, const member_runs_t *runs, uint32_t attempt)
{
    arena_t *arena = outbox_arena(core);
    Pb__Roster *roster = WIRE_NEW(arena, roster);
    machines_t machines = {0};
    curve_key_t secret = roster_secret(core, job, attempt);

    roster->secret = outbox_bytes(core, &secret, KEY_SIZE);
    roster->port = port_choose(core, job, runs->at[0].worker, attempt);
    roster->entries = arena_alloc(arena, runs->count * sizeof(Pb__RosterEntry *));
    for (const member_run_t *run = runs->at; run < runs->at + runs->count; run++) {
        Pb__RosterEntry *entry = WIRE_NEW(arena, roster_entry);

        entry->count = run->count;
        entry->machine = machines_place(&machines, run->worker);
        entry->host = arena_string(arena, run->worker->row.host);
        entry->address = arena_string(arena, machine_address(run->worker));
        roster->entries[roster->n_entries++] = entry;
    }
    free(machines.at);
    return roster;
}
