/* Measures the manager's policies on a simulated cluster. docs/simulator.md describes it. */
#include "common/base/units.h"
#include "tests/sim/studies/pool.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define USAGE                                                                                      \
    "usage: study placement FIRST_SEED CASES\n"                                                    \
    "       study fairness LOG.swf[.gz]\n"                                                         \
    "       study groups WORKERS\n"                                                                \
    "       study queues JOBS\n"                                                                   \
    "       study transfers WORKERS SEEDS\n"                                                       \
    "       study desktops COUNT WEEKS\n"                                                          \
    "       study scale WORKERS\n"

static uint32_t count_read(const char *text)
{
    uint64_t count;
    fault_t fault;

    if (units_parse_count(text, 1, UINT32_MAX, &count, &fault))
        return (uint32_t)count;
    fprintf(stderr, "%s\n" USAGE, fault.text);
    exit(FAULT_INPUT);
}

int main(int argc, char **argv)
{
    bool met;

    tracing = getenv("TRACE") != NULL;
    trace_set_replay("%s", "TRACE=1 shows every message\n");
    if (argc == 4 && strcmp(argv[1], "placement") == 0) {
        met = study_placement(count_read(argv[2]), count_read(argv[3]));
    } else if (argc == 3 && strcmp(argv[1], "fairness") == 0) {
        met = study_fairness(argv[2]);
    } else if (argc == 3 && strcmp(argv[1], "groups") == 0) {
        met = study_groups(count_read(argv[2]));
    } else if (argc == 3 && strcmp(argv[1], "queues") == 0) {
        met = study_queues(count_read(argv[2]));
    } else if (argc == 3 && strcmp(argv[1], "scale") == 0) {
        met = study_scale(count_read(argv[2]));
    } else if (argc == 4 && strcmp(argv[1], "transfers") == 0) {
        met = study_transfers(count_read(argv[2]), count_read(argv[3]));
    } else if (argc == 4 && strcmp(argv[1], "desktops") == 0) {
        met = study_desktops(count_read(argv[2]), count_read(argv[3]));
    } else {
        fputs(USAGE, stderr);
        return FAULT_INPUT;
    }
    puts(met ? "The target is met." : "The target is missed.");
    return met ? EXIT_SUCCESS : EXIT_FAILURE;
}
