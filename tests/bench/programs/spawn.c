/* spawn N LOOPS: N runs of /bin/true, shared among that many processes. */
#include "tests/bench/programs/bench.h"

int main(int argc, char **argv)
{
    REQUIRE(argc == 3);

    long count = strtol(argv[1], NULL, 10), loops = strtol(argv[2], NULL, 10);
    double began = seconds_now();

    for (long loop = 0; loop < loops; loop++) {
        pid_t pid = fork();

        REQUIRE(pid >= 0);
        if (pid == 0) {
            for (long task = loop; task < count; task += loops)
                true_run();
            return 0;
        }
    }
    for (int status; wait(&status) > 0;)
        REQUIRE(status == 0);
    printf("%.9f\n", seconds_now() - began);
    return 0;
}
