/* Tells from one look after another when a program has finished writing a set of files. Nothing
 * says so outright, but it pauses longer between two rounds of writing than within one. No I/O. */
#pragma once

#include "common/base/limits.h"

#include <stdbool.h>
#include <stdint.h>

/* After this long with no change, a round is over in any case. */
#define SETTLE_TIME (2 * SECOND)

/* One look. Equal marks mean that nothing has changed. */
typedef struct {
    uint64_t names;
    uint64_t closed; /* the sizes and times of the files that are not open for writing */
    uint64_t newest; /* a bit for each of those that were written last */
    uint64_t newest_names, closed_size;
    uint64_t open;      /* which the others are; 0 for none */
    uint64_t open_size; /* their bytes */
    bool rewrites;      /* one of them is not just being appended to */
} sight_t;

typedef struct {
    int64_t length;
    sight_t sight;
    bool seen;
} pause_t;

/* Its times count only while the program runs. */
typedef struct {
    sight_t last;
    int64_t looked_at, changed_at, opened_at;
    bool has_changed;
    sight_t first, latest; /* of those after a change that had nothing half rewritten */
    unsigned rounds;       /* that have begun with the same files open */
    pause_t longest;       /* of late */
    int64_t forgotten_at;  /* that one */
    struct {
        pause_t best; /* which takes its place once it is forgotten */
        unsigned pauses;
        int64_t blind; /* the longest time between two looks */
    } since;
} rhythm_t;

rhythm_t rhythm_begin(const sight_t *sight, int64_t now);
void rhythm_note(rhythm_t *self, const sight_t *sight, int64_t now);

/* How long the files must stay as they are now. */
int64_t rhythm_quiet_needed(const rhythm_t *self);

/* Whether the open files have outlasted whole rounds of the others, as a log does. */
bool rhythm_open_are_logs(const rhythm_t *self);
