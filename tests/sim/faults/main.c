/* Runs seeds of the fault simulator. docs/simulator.md describes it. */
#include "tests/sim/faults/scenario.h"

#include <getopt.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#define USAGE "usage: %s [--seed FIRST] [--count N] [--trace] [--unsynced]\n"

int main(int argc, char **argv)
{
    static const struct option options[] = {{"seed", required_argument, NULL, 's'},
                                            {"count", required_argument, NULL, 'n'},
                                            {"trace", no_argument, NULL, 't'},
                                            {"unsynced", no_argument, NULL, 'u'},
                                            {0}};
    uint64_t first = 1, count = 1;
    bool unsynced = false, wrong = false;
    tally_t tally = {0};
    char *rest = "";

    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == 's' || option == 'n')
            *(option == 's' ? &first : &count) = strtoull(optarg, &rest, 10);
        tracing |= option == 't';
        unsynced |= option == 'u';
        wrong |= option == '?' || *rest;
    }
    if (wrong || optind < argc) {
        fprintf(stderr, USAGE, argv[0]);
        return FAULT_INPUT;
    }

    /* Each seed frees all that it took, and giving that back to the system costs more than it. */
    mallopt(M_TRIM_THRESHOLD, 256 * MIB);
    for (uint64_t seed = first; seed < first + count; seed++) {
        trace_set_replay("seed %lu; to replay it: %s --seed %lu --trace%s\n", seed, argv[0], seed,
                         unsynced ? " --unsynced" : "");
        scenario_run(seed, unsynced ? "PRAGMA synchronous = OFF" : NULL, &tally);
    }
    printf("seeds %lu to %lu pass: %lu tasks, %lu starts, %lu messages to the manager, %lu commits,"
           " %lu messages ahead of theirs, %lu manager crashes\n",
           first, first + count - 1, tally.tasks, tally.starts, tally.messages, tally.commits,
           tally.early_messages, tally.crashes);
    return EXIT_SUCCESS;
}
