/* Whether a job's command and its --mpi go together. */
#pragma once

#include "client/lib/submit/draft.h"

/* Adds a notice for an MPI program that would run as lone ranks. False, with an error, for one that
 * has a launcher of its own as well as --mpi. */
bool mpi_program_check(draft_t *draft);
