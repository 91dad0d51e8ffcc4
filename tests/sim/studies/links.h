/* Ports of limited speed, which the flows through them share as TCP would. */
#pragma once

#include <stddef.h>

typedef struct {
    double capacity; /* bytes a step */
    double left;
    unsigned flows;
} link_t;

typedef struct {
    link_t *from, *to;
    double wanted, moved, more;
} flow_t;

/* Sets what each flow moves in one step, and uses up the array. */
void links_share(flow_t **flows, size_t count);
