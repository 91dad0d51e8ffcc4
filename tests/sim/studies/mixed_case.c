#include "tests/sim/studies/mixed_case.h"

#include <math.h>
#include <stdlib.h>

const char *const spread_names[SPREADS] = {"equal", "uniform", "exponential", "lognormal",
                                           "bimodal"};

/* Each has a mean of about 1. */
static double work_draw(spread_t spread)
{
    double chance = chance_fraction();

    switch (spread) {
    case SPREAD_EQUAL:
        return 0.95 + 0.1 * chance;
    case SPREAD_UNIFORM:
        return 0.5 + chance;
    case SPREAD_EXPONENTIAL:
        return -log(chance);
    case SPREAD_LOGNORMAL:
        return exp(0.7 * sqrt(-2 * log(chance)) * cos(2 * M_PI * chance_fraction()) - 0.245);
    default:
        return (chance < 0.2 ? 3 : 0.5) * (0.9 + 0.2 * chance_fraction());
    }
}

mixed_case_t mixed_case_draw(uint64_t seed)
{
    chance_seed(seed);

    mixed_case_t self = {.machine_count = ONE_OF(uint32_t, 4, 8)};
    double mean = (double)chance_spread(10 * SECOND, 5 * MINUTE), capacity = 0;
    uint32_t first_speed = (uint32_t)chance_between(0, 3);

    self.spread = (spread_t)chance_between(0, SPREADS - 1);
    for (uint32_t i = 0; i < self.machine_count; i++) {
        mixed_machine_t *machine = &self.machines[i];

        machine->speed = 1 << (first_speed + i) % 4;
        machine->calibration = machine->speed * (0.75 + 0.5 * chance_fraction());
        machine->slots = ONE_OF(uint32_t, 1, 2, 4, 8);
        machine->load_seed = chance_bits();
        self.slots += machine->slots;
        capacity += machine->speed * machine->slots;
    }
    for (int64_t tasks = chance_spread(self.slots, 200L * self.slots); tasks > 0; tasks--)
        VECTOR_PUSH(self.works, mean * work_draw(self.spread));

    int64_t unloaded_time = (int64_t)(mean * (double)self.works.count / capacity);

    for (uint32_t i = 0; i < self.machine_count; i++)
        self.machines[i].period = MAX(chance_spread(unloaded_time / 10, unloaded_time), 5 * SECOND);
    return self;
}

/* None half of the time, and else up to as many as it has cores. */
double mixed_load(const mixed_machine_t *machine, int64_t at)
{
    uint64_t bits = chance_mix(machine->load_seed, (uint64_t)(at / machine->period));

    return bits & 1 ? (double)(bits >> 48) / 65536 * machine->slots : 0;
}

double mixed_pace(const mixed_machine_t *machine, uint32_t running, int64_t at)
{
    return machine->speed * MIN(1, machine->slots / (MAX(running, 1) + mixed_load(machine, at)));
}

static int64_t next_change(const mixed_case_t *self, int64_t after)
{
    int64_t next = INT64_MAX;

    for (uint32_t i = 0; i < self->machine_count; i++)
        next = MIN(next, (after / self->machines[i].period + 1) * self->machines[i].period);
    return next;
}

/* What each further task adds to a machine's output, lowest first. */
static void gains_list(const mixed_case_t *self, int64_t at, figures_t *gains)
{
    gains->count = 0;
    for (const mixed_machine_t *m = self->machines; m < self->machines + self->machine_count; m++)
        for (uint32_t n = 1; n <= m->slots; n++)
            VECTOR_PUSH(*gains, n * mixed_pace(m, n, at) - (n - 1) * mixed_pace(m, n - 1, at));
    figures_quantile(gains, 0);
}

/* The K longest tasks get on no faster than the best K slots do, and all of them no faster than
 * all the slots. */
double mixed_lower_bound(const mixed_case_t *self)
{
    size_t count = self->works.count;
    figures_t works = {mem_copy(self->works.at, count * sizeof(double)), count, count}, gains = {0};
    double left[MIXED_SLOTS_LIMIT] = {0}, sum = 0, bound = 0;

    figures_quantile(&works, 0);
    for (size_t k = 0; k < count; k++)
        left[MIN(k, self->slots - 1)] = sum += works.at[count - 1 - k];
    for (int64_t at = 0, until; bound >= (double)at; at = until) {
        double rate = 0;

        until = next_change(self, at);
        gains_list(self, at, &gains);
        for (uint32_t k = 0; k < self->slots; k++) {
            rate += gains.at[self->slots - 1 - k];
            if (left[k] > 0)
                bound = fmax(bound, fmin((double)at + left[k] / rate, (double)until));
            left[k] -= rate * (double)(until - at);
        }
    }
    free(works.at);
    free(gains.at);
    return bound;
}

double mixed_first_free(const mixed_case_t *self)
{
    double left[MIXED_MACHINES_LIMIT][MIXED_SLOTS_LIMIT / MIXED_MACHINES_LIMIT] = {{0}};
    size_t next_task = 0;

    for (int64_t now = 0;;) {
        double paces[MIXED_MACHINES_LIMIT];
        int64_t step = next_change(self, now) - now;
        bool busy = false;

        for (uint32_t m = 0; m < self->machine_count; m++) {
            double least = INFINITY;
            uint32_t running = 0;

            for (double *slot = left[m]; slot < left[m] + self->machines[m].slots; slot++) {
                if (*slot <= 0 && next_task < self->works.count)
                    *slot = self->works.at[next_task++];
                running += *slot > 0;
                least = *slot > 0 ? fmin(least, *slot) : least;
            }
            paces[m] = mixed_pace(&self->machines[m], running, now);
            step = (int64_t)fmin((double)step, ceil(least / paces[m]));
            busy |= running > 0;
        }
        if (!busy)
            return (double)now;
        for (uint32_t m = 0; m < self->machine_count; m++)
            for (uint32_t slot = 0; slot < self->machines[m].slots; slot++)
                left[m][slot] -= paces[m] * (double)step;
        now += step;
    }
}
