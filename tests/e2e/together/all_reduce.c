/* An ordinary MPI program. The tests build it with each library's own compiler.
 *
 *     all_reduce [abort | unfinished | until FILE]
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COUNT 100000

static long sum_of_ranks(int rank)
{
    static long own[COUNT], sums[COUNT];

    for (int i = 0; i < COUNT; i++)
        own[i] = rank + i;
    MPI_Allreduce(own, sums, COUNT, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    return sums[0] + sums[COUNT - 1];
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    int rank, size, neighbours, goes_on = strcmp(mode, "until") == 0;
    MPI_Comm node;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &neighbours);
    printf("rank %d of %d, %d here, sum %ld\n", rank, size, neighbours, sum_of_ranks(rank));
    fflush(stdout);
    if (rank == 1 && strcmp(mode, "abort") == 0)
        MPI_Abort(MPI_COMM_WORLD, 7);
    if (rank == 1 && strcmp(mode, "unfinished") == 0)
        return EXIT_SUCCESS;
    while (goes_on) {
        int waits = access(argv[2], F_OK) != 0;

        MPI_Allreduce(&waits, &goes_on, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
        usleep(20000);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
