/* Shows how far a long transfer has come: often to the handle's progress hook, or else now and then
 * as a notice. A short one shows nothing. */
#pragma once

#include "client/lib/connection/cluster.h"

typedef struct {
    const jm_t *jm;
    uint64_t total;
    uint64_t before; /* bytes of the files that are done with */
    int64_t began;

    /* The rate is that of the pass over a file that is under way. */
    const char *verb;
    uint64_t pass_before, pass_from;
    int64_t pass_began;
    bool drawn;
} meter_t;

meter_t meter_begin(const jm_t *jm, uint64_t total);

/* So many bytes of this file are done. Cheap enough to call for each piece. */
void meter_show(meter_t *self, const char *verb, const char *name, uint64_t done);
void meter_end(meter_t *self);
