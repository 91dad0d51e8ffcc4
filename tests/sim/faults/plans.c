/* Draws a job that can end on the scenario's machines. */
#include "tests/sim/faults/scenario.h"

/* Alike, so that what one job shows of run times is applied to the others. */
static char *const plan_names[PLANS_LIMIT] = {"j0", "j1", "j2", "j3", "j4", "j5"};

static void options_draw(plan_t *plan)
{
    Pb__JobOptions *options = &plan->options;
    machine_t *machine = &scenario.machines[chance_between(0, scenario.machine_count - 1)];

    options->name = plan_names[plan->number];
    options->at_most_once = one_in(5);
    options->retries = one_in(3) ? (uint32_t)chance_between(1, 3) : 0;
    options->max_fails = one_in(8) ? (uint32_t)chance_between(1, 5) : 0;
    options->max_workers = one_in(5) ? (uint32_t)chance_between(1, 4) : 0;
    options->job_timeout = one_in(10) ? (uint64_t)chance_spread(MILLISECOND, scenario.span) : 0;
    options->ephemeral = !scenario.features.dependencies && !scenario.features.feeds &&
                         !scenario.features.restore && one_in(5);
    if (one_in(8) && machine->health != HEALTH_NO_DIRECTORY && machine->only_for < 0)
        options->on = machine->host.port.name;
    else
        machine = scenario.machines;
    if (scenario.features.demands && !one_in(4))
        demands_draw(plan, machine);
    if (one_in(10))
        options->prefer = scenario.machines[scenario.machine_count - 1].host.port.name;
    options->kind = ONE_OF(uint64_t, 0, 1, 2, 3);
    options->expected_time = one_in(4) ? (uint64_t)plan->task_time : 0;
}

static void together_draw(plan_t *plan)
{
    Pb__JobOptions *options = &plan->options;
    uint32_t slots = 0;

    for (const machine_t *m = scenario.machines; m < scenario.machines + scenario.machine_count;
         m++)
        slots += m->health != HEALTH_NO_DIRECTORY && m->only_for < 0 ? m->host.slots : 0;
    options->together_min = (uint32_t)chance_between(1, MIN(slots, SLOTS_MOST));
    plan->copied = plan->feed == FEED_ITEMS && one_in(2);
    plan->total = options->together_min + (plan->copied ? (uint32_t)chance_between(0, 4) : 0);
    plan->has_parents = false;
    options->together_max = plan->total;
    options->max_workers = 0;
    options->needs = NULL;
    options->on = "";
}

static void features_draw(plan_t *plan)
{
    Pb__JobOptions *options = &plan->options;
    features_t features = scenario.features;

    if (features.feeds)
        feeds_draw(plan);
    if (features.dependencies)
        dependencies_draw(plan);
    if (features.priorities)
        options->priority = (int32_t)chance_between(-1, 2);
    if (features.groups && !one_in(4)) {
        plan->person = plan->upstream || plan->fed ? plan->person : 1;
        options->group = "g";
        options->weight = (uint32_t)chance_between(0, 3);
        options->group_slots = scenario.plan_count % 2 ? SLOTS_MOST : 0;
    }
    if (features.together && plan->link != LINK_EACH && !plan->feeder && !plan->fed && one_in(2))
        together_draw(plan);
    else if (features.speculation && !options->at_most_once)
        options->speculate = true;

    /* Its spec gives no facts, so each task is looked up and none is found. */
    options->reuse =
        plan->total % 5 == 0 && !options->ephemeral && !options->together_min && !plan->fed;
    plan->mail.steps = features.mail ? (uint32_t)chance_between(0, 6) : 0;
}

static void natures_draw(plan_t *plan)
{
    unsigned bad_one_in = ONE_OF(unsigned, 0, 0, 0, 20, 5, 1);
    nature_t bad = (nature_t)chance_between(NATURE_FLAKY, NATURE_CANNOT_START);

    plan->tasks = mem_zeroed((plan->total + 1) * sizeof *plan->tasks);
    for (uint32_t task = 1; task <= plan->total; task++)
        if (one_in(bad_one_in))
            plan->tasks[task].nature = bad;
    if (scenario.regime == REGIME_ANYTHING && one_in(25))
        plan->tasks[chance_between(1, plan->total)].nature = NATURE_FATAL;
}

static void small_draw(plan_t *plan)
{
    plan->person = 1;
    plan->task_time = one_in(4) ? SECOND : chance_spread(5, 5 * MILLISECOND);
    plan->total = (uint32_t)chance_between(1, 16);
}

void plan_make(plan_t *plan, int number)
{
    plan->number = number;
    plan->person = (int)chance_between(0, PEOPLE - 1);
    plan->feed = (feed_t)chance_between(FEED_RANGE, FEED_STAGED);
    plan->function = plan->feed != FEED_RANGE && one_in(2);
    plan->hold = one_in(8);
    plan->abandoned = plan->feed == FEED_STAGED && one_in(16);
    plan->task_time = one_in(3) ? chance_spread(5, 20 * MILLISECOND)
                                : chance_spread(scenario.span / 300, scenario.span / 3);
    plan->total = (uint32_t)chance_spread(1, plan->task_time < MILLISECOND ? 200 : 30);
    if (scenario.features.small_jobs)
        small_draw(plan);
    plan->whims = ONE_OF(unsigned, 0, 0, 1, 2, 5);
    plan->options = (Pb__JobOptions)PB__JOB_OPTIONS__INIT;
    options_draw(plan);
    features_draw(plan);
    natures_draw(plan);
    client_start(plan);
}
