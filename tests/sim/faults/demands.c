/* What machines have and jobs need, and the check that nothing is ever overbooked. It looks at what
 * really runs, and at none of the manager's books. */
#include "tests/sim/faults/scenario.h"

#include <string.h>

#define CARD_MEMORY (8 * GIB)
#define CARDS_LIMIT 4

typedef struct {
    uint64_t cpus, memory, dongles;
    uint64_t shares[CARDS_LIMIT], card_memory[CARDS_LIMIT];
} use_t;

static void machine_describe(const host_t *host, Pb__NodeStatus *node, arena_t *arena)
{
    const machine_t *machine = (const machine_t *)host;
    Pb__Resource *dongle = WIRE_NEW(arena, resource);

    dongle->name = "dongle";
    dongle->count = machine->dongles;
    node->resources = arena_copy(arena, &dongle, sizeof dongle);
    node->n_resources = machine->dongles > 0;
    node->memory = machine->memory;
    node->gpus = arena_alloc(arena, machine->cards * sizeof(Pb__Gpu *));
    while (node->n_gpus < machine->cards) {
        Pb__Gpu *card = WIRE_NEW(arena, gpu);

        card->id = arena_format(arena, "%zu", node->n_gpus);
        card->memory = CARD_MEMORY;
        node->gpus[node->n_gpus++] = card;
    }
}

void demands_equip(machine_t *machine)
{
    machine->memory = (uint64_t)chance_between(1, 8) * GIB;
    machine->cards = ONE_OF(uint32_t, 0, 1, 2, CARDS_LIMIT);
    machine->dongles = ONE_OF(uint32_t, 0, 1, 3);
    machine->host.describe = machine_describe;
    machine->host.calibration = ONE_OF(float, 0, 0.5F, 1, 4);
}

static void resource_need(plan_t *plan, char *name, uint32_t most)
{
    Pb__Resource *resource = WIRE_NEW(&plan->arena, resource);

    resource->name = name;
    resource->count = (uint64_t)chance_between(1, most);
    plan->options.needs->resources = arena_copy(&plan->arena, &resource, sizeof resource);
    plan->options.needs->n_resources = 1;
}

/* No more than `fitting` has, so that the job can end. */
void demands_draw(plan_t *plan, const machine_t *fitting)
{
    Pb__Needs *needs = plan->options.needs = WIRE_NEW(&plan->arena, needs);

    needs->slotless = one_in(8);
    if (one_in(3))
        needs->cpus = (uint32_t)chance_between(1, fitting->host.slots);
    if (one_in(3))
        needs->memory = (uint64_t)chance_between(1, (int64_t)(fitting->memory / MIB)) * MIB;
    if (fitting->cards && one_in(2)) {
        needs->gpu_shares = ONE_OF(uint32_t, 0, 250, 600, GPU_SHARES, fitting->cards * GPU_SHARES);
        needs->gpu_memory = ONE_OF(uint64_t, 0, GIB, 5 * GIB);
        needs->gpu_optional = one_in(4);
    }
    if (fitting->dongles && one_in(4))
        resource_need(plan, "dongle", fitting->dongles);
    else if (one_in(4))
        resource_need(plan, "seat", SEATS);
}

static uint64_t resource_count(const Pb__Needs *needs, const char *name)
{
    return needs && needs->n_resources && strcmp(needs->resources[0]->name, name) == 0
               ? needs->resources[0]->count
               : 0;
}

static void use_add(use_t *use, const run_t *run)
{
    const Pb__Needs *needs = plan_of(run)->options.needs;

    use->cpus += run->extra ? 0 : MAX(needs ? needs->cpus : 0, 1);
    if (!needs || run->stopping)
        return;
    use->memory += run->job->needs->memory; /* which is more for a task that has run out */
    use->dongles += resource_count(needs, "dongle");
    for (int card = 0; card < CARDS_LIMIT; card++) {
        if (run->terms.gpus >> card & 1) {
            use->shares[card] += MIN(needs->gpu_shares, GPU_SHARES);
            use->card_memory[card] += needs->gpu_memory;
        }
    }
}

static void cards_check(const run_t *run, const use_t *use)
{
    const Pb__Needs *needs = plan_of(run)->options.needs;
    const machine_t *machine = (const machine_t *)run->host;
    int given = __builtin_popcountll(run->terms.gpus);
    int wanted =
        needs ? (int)MAX(howmany(needs->gpu_shares, GPU_SHARES), needs->gpu_memory > 0) : 0;

    expect(run->terms.gpus >> machine->cards == 0 &&
               (given == wanted || (given == 0 && needs->gpu_optional)),
           "capacity: task %lu.%u has %d cards, and asked for %d", run->job->id, run->task, given,
           wanted);
    for (int card = 0; card < CARDS_LIMIT; card++)
        expect(use->shares[card] <= GPU_SHARES && use->card_memory[card] <= CARD_MEMORY,
               "capacity: card %d of %s is overbooked", card, machine->host.port.name);
}

/* A worker that is cut off may still run what has been given to another. */
static void cluster_check(const plan_t *plan)
{
    uint64_t seats = 0, in_group = 0, of_user = 0, of_job = 0;

    for (int i = 0; i < scenario.machine_count; i++) {
        const run_t *run;

        for (size_t slot = 0; (run = host_next_run(&scenario.machines[i].host, &slot));) {
            const plan_t *other = plan_of(run);

            /* The slower copy of a task that was speculated has its grace period beside the limit.
             */
            of_job += other == plan && !(run->stopping && plan->options.speculate);
            if (run->stopping || other->destroy_asked)
                continue;
            seats += resource_count(other->options.needs, "seat");
            of_user += !run->extra && other->person == plan->person;
            in_group += !run->extra && *other->options.group && other->person == plan->person;
        }
    }
    expect(!plan->options.max_workers || of_job <= plan->options.max_workers,
           "capacity: job %lu runs %lu tasks at once", plan->id, of_job);
    expect(seats <= SEATS, "capacity: %lu licence seats are in use", seats);
    expect(!head.settings.user_slots.count || of_user <= SLOTS_MOST,
           "capacity: a user runs %lu tasks at once", of_user);
    expect(!plan->options.group_slots || in_group <= plan->options.group_slots,
           "capacity: a group runs %lu tasks at once", in_group);
}

void demands_check(const run_t *started)
{
    const machine_t *machine = (const machine_t *)started->host;
    const run_t *run;
    use_t use = {0};

    for (size_t slot = 0; (run = host_next_run(started->host, &slot));)
        use_add(&use, run);
    expect(use.cpus <= machine->host.slots && use.memory <= machine->memory &&
               use.dongles <= machine->dongles,
           "capacity: %s runs %lu cpus, %lu MiB and %lu dongles", machine->host.port.name, use.cpus,
           use.memory / MIB, use.dongles);
    cards_check(started, &use);
    if (workers_are_reliable())
        cluster_check(plan_of(started));
}
