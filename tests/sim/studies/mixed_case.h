/* One job on machines of speeds 1, 2, 4 and 8 whose outside load keeps changing, drawn from a seed,
 * and what can be said of it without the manager. Times are microseconds. */
#pragma once

#include "tests/sim/studies/pool.h"

#define MIXED_MACHINES_LIMIT 8
#define MIXED_SLOTS_LIMIT (MIXED_MACHINES_LIMIT * 8)

typedef struct {
    double speed, calibration;
    uint32_t slots; /* and as many cores */
    int64_t period; /* of its outside load */
    uint64_t load_seed;
} mixed_machine_t;

typedef enum {
    SPREAD_EQUAL,
    SPREAD_UNIFORM,
    SPREAD_EXPONENTIAL,
    SPREAD_LOGNORMAL,
    SPREAD_BIMODAL,
    SPREADS,
} spread_t;

typedef struct {
    mixed_machine_t machines[MIXED_MACHINES_LIMIT];
    uint32_t machine_count, slots;
    spread_t spread;
    figures_t works; /* each task's time at speed 1 */
} mixed_case_t;

extern const char *const spread_names[SPREADS];

/* free(works.at) releases it. */
mixed_case_t mixed_case_draw(uint64_t seed);

/* Cores kept busy from outside. */
double mixed_load(const mixed_machine_t *machine, int64_t at);

/* The speed of each of that many tasks, which share the cores with the outside load. */
double mixed_pace(const mixed_machine_t *machine, uint32_t running, int64_t at);

/* No schedule ends sooner, even one that knows every run time and load and moves running tasks. */
double mixed_lower_bound(const mixed_case_t *self);

/* When the job ends if each slot takes the next task the moment that it is free. */
double mixed_first_free(const mixed_case_t *self);
