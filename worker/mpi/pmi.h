/* PMI-1, by which MPICH and its kin find each other: lines of NAME=VALUE words on an inherited
 * socket, each answered before the next. */
#pragma once

#include "worker/mpi/exchange.h"

typedef struct {
    const world_t *world;
    exchange_t *exchange;
    int fd, program_fd; /* the first is -1 once the program has closed its end */
    bytes_t input;
    bytes_t news;     /* KEY VALUE, each with a NUL, that it has put since the last barrier */
    void *values;     /* a tsearch tree of such texts */
    int abort_status; /* not 0 once it has called MPI_Abort */
} pmi_t;

/* Adds the program's variables. False, with errno, if it cannot. */
bool pmi_open(pmi_t *self, const world_t *world, exchange_t *exchange, variables_t *env);

/* For when `fd` is readable. */
void pmi_serve(pmi_t *self);
