#include "tests/sim/cluster/chance.h"

#include <math.h>

static uint64_t stream, drawn;

/* The SplitMix64 function. */
uint64_t chance_mix(uint64_t one, uint64_t other)
{
    uint64_t bits = one + (other + 1) * 0x9e3779b97f4a7c15;

    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

void chance_seed(uint64_t seed)
{
    stream = chance_mix(seed, 0);
    drawn = 0;
}

uint64_t chance_bits(void)
{
    return chance_mix(stream, drawn++);
}

int64_t chance_between(int64_t lowest, int64_t highest)
{
    return lowest + (int64_t)(chance_bits() % (uint64_t)(highest - lowest + 1));
}

double chance_fraction(void)
{
    return ((double)(chance_bits() >> 12) + 0.5) / (double)(1ULL << 52);
}

int64_t chance_spread(int64_t lowest, int64_t highest)
{
    return (int64_t)((double)lowest *
                     pow((double)(highest + 1) / (double)lowest, chance_fraction()));
}

bool one_in(unsigned times)
{
    return times && chance_bits() % times == 0;
}
