/* Runs each scripted case with some seeds. docs/simulator.md describes them. */
#include "common/base/units.h"
#include "tests/sim/cases/cases.h"
#include "tests/sim/studies/pool.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    const case_t *const lists[] = {LOCALITY_CASES, SIBLING_CASES, RETRY_CASES};
    uint64_t first, last, runs = 0;
    fault_t fault;

    if (argc < 3 || argc > 4 || !units_parse_count(argv[1], 1, UINT32_MAX, &first, &fault) ||
        !units_parse_count(argv[2], first, UINT32_MAX, &last, &fault)) {
        fputs("usage: sim-cases FIRST_SEED LAST_SEED [CASE]\n", stderr);
        return FAULT_INPUT;
    }
    tracing = getenv("TRACE") != NULL;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const case_t *each = lists[i]; each->name; each++) {
            for (uint64_t seed = first;
                 seed <= last && (!argv[3] || strcmp(argv[3], each->name) == 0); seed++) {
                trace_set_replay("to replay it: TRACE=1 %s %lu %lu %s\n", argv[0], seed, seed,
                                 each->name);
                chance_seed(seed);
                each->run();
                runs++;
            }
        }
    }
    printf("%lu scripted runs pass\n", runs);
    return runs ? EXIT_SUCCESS : FAULT_INPUT;
}
