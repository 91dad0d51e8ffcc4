/* A simulated cluster in which nothing goes wrong, for the studies. */
#pragma once

#include "tests/sim/cluster/chance.h"
#include "tests/sim/cluster/head.h"
#include "tests/sim/cluster/host.h"
#include "tests/sim/cluster/trace.h"

/* Change them as the study needs, then open the pool. */
core_settings_t pool_settings(void);
void pool_open(core_settings_t settings, const workload_t *workload);
void pool_close(void);

/* It joins once time runs. Its `number` counts from 0. */
host_t *pool_add_host(uint32_t slots);
port_t *pool_add_user(void);

/* Until every host and user is connected. */
void pool_await_all(void);

/* A job of that many tasks, whose runs pool_label gives `label` for. */
void pool_submit(port_t *user, Pb__JobOptions options, uint32_t tasks, size_t label);
size_t pool_label(const run_t *run);

void pool_run_for(int64_t how_long);
void pool_run_until(bool (*reached)(void));

typedef VECTOR(double) figures_t;

/* Sorts them. 0.5 gives the median. */
double figures_quantile(figures_t *figures, double fraction);

/* Each returns whether its target is met. */
bool study_placement(uint64_t first_seed, uint64_t cases);
bool study_fairness(const char *path);
bool study_groups(uint32_t workers);
bool study_queues(uint32_t count);
bool study_transfers(uint32_t workers, uint32_t seeds);
bool study_desktops(uint32_t count, uint32_t weeks);
bool study_scale(uint32_t workers);
