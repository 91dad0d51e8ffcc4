/* What a member of a job that runs together is told of the others: docs/mpi.md. */
#pragma once

#include "common/task/task_launch.h"
#include "worker/guardian/sandbox/account.h"

#include <net/if.h>
#include <netdb.h>

typedef struct {
    const Pb__Roster *roster;
    const Pb__RosterEntry *entry; /* its own worker's */
    uint32_t rank, size, machines;
    uint32_t local_rank, local_size;                      /* among those on its machine */
    char own_address[NI_MAXHOST], interface[IF_NAMESIZE]; /* by which it reaches the others */
    char *mpi_folder;                                     /* once it is wrapped as a rank */
} member_t;

/* False without a roster, and for a runner, which outlasts a start and so is no member. */
bool member_find(member_t *self, const Pb__Roster *roster, uint32_t task);

void member_add_variables(const member_t *self, arena_t *arena, task_request_t *request);

/* Makes the launch that of the process which starts it as an MPI rank: worker/mpi/rank.h. */
void member_wrap_mpi(member_t *self, arena_t *arena, task_launch_t *launch);

/* Removes what it has left, once its processes are gone. */
void member_finish(const member_t *self, const account_t *account);
