/* The process that starts one member of an --mpi job, and answers its MPI library. It is workerd's
 * own program, run as the task. This is all that the rest of workerd knows of worker/mpi.
 *
 *     workerd --mpi-rank RANK HUB_HOST:PORT COUNT*HOST,COUNT*HOST... PROGRAM ARGUMENT...
 */
#pragma once

#define RANK_FLAG "--mpi-rank"
#define RANK_HOST_LIMIT 24U
#define RANK_SECRET_VARIABLE "JM_MPI_SECRET"

/* A folder that the rank may make. Its guardian removes it, since the rank may be killed. */
#define RANK_FOLDER_VARIABLE "JM_MPI_FOLDER"

/* Before each of the program's variables, so that its LD_LIBRARY_PATH and the like affect only it.
 */
#define RANK_VARIABLE_PREFIX "JM_FOR_"

/* Takes what follows RANK_FLAG, and ends as the program did. */
_Noreturn void rank_main(int count, char **arguments);
