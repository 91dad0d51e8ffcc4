/* The only source of randomness, so that a seed decides a whole run. */
#pragma once

#include "common/base/mem.h"

#include <stdbool.h>
#include <stdint.h>

void chance_seed(uint64_t seed);
uint64_t chance_bits(void);

/* The same bits for the same numbers, whatever else has been drawn. */
uint64_t chance_mix(uint64_t one, uint64_t other);

/* Both ends included. */
int64_t chance_between(int64_t lowest, int64_t highest);

/* As likely in one order of magnitude as in another. `lowest` is above 0. */
int64_t chance_spread(int64_t lowest, int64_t highest);

/* Above 0 and below 1. */
double chance_fraction(void);

/* Never, for 0. */
bool one_in(unsigned times);

#define ONE_OF(type, ...)                                                                          \
    (((type[]){__VA_ARGS__})[chance_bits() % COUNT_OF(((type[]){__VA_ARGS__}))])
