/* jobs jobs|clients|held|requests N: one-task jobs of /bin/true through libjm.
 *   jobs      one client submits them all, and then waits for them
 *   clients   50 processes each submit one and wait for it, in turn
 *   held      the same processes submit them on hold
 *   requests  each asks for its own amount of memory, behind N more that no worker can take */
#include "tests/bench/programs/library.h"

#define CLIENTS 50
#define MORE_THAN_ANY_HOST_KIB (1L << 40)

static jm_job_t job_submit(jm_t *jm, long memory_kib, bool is_held)
{
    jm_spec_t *spec = jm_spec_new();
    char memory[TASK_SIZE];
    jm_job_t job;

    snprintf(memory, sizeof memory, "%ldK", memory_kib);
    must(jm_spec_command(spec, (const char *[]){"/bin/true", NULL}));
    if (memory_kib)
        must(jm_spec_set(spec, "memory", memory));
    if (is_held)
        must(jm_spec_set(spec, "hold", NULL));
    must(jm_submit(jm, spec, &job));
    jm_spec_free(spec);
    return job;
}

static void job_await(jm_t *jm, jm_job_t job)
{
    jm_progress_t progress;

    must(jm_wait(jm, job, JM_FOREVER, &progress));
    REQUIRE(progress.succeeded == 1);
}

static void clients_run(long count, bool are_held)
{
    for (long client = 0; client < CLIENTS; client++) {
        pid_t pid = fork();

        REQUIRE(pid >= 0);
        if (pid == 0) {
            jm_t *jm = cluster_connect();

            for (long i = client; i < count; i += CLIENTS) {
                jm_job_t job = job_submit(jm, 0, are_held);

                if (!are_held)
                    job_await(jm, job);
            }
            _exit(0);
        }
    }
    for (int status; wait(&status) > 0;)
        REQUIRE(status == 0);
}

static void batch_run(jm_t *jm, long count, bool requests)
{
    jm_job_t *jobs = calloc((size_t)count, sizeof *jobs);

    for (long i = 0; i < count; i++)
        jobs[i] = job_submit(jm, requests ? 100000 + i : 0, false);
    for (long i = 0; i < count; i++)
        job_await(jm, jobs[i]);
    free(jobs);
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 3);

    long count = strtol(argv[2], NULL, 10);
    bool requests = strcmp(argv[1], "requests") == 0, held = strcmp(argv[1], "held") == 0;
    jm_t *jm = cluster_connect();

    for (long i = 0; requests && i < count; i++)
        job_submit(jm, MORE_THAN_ANY_HOST_KIB + i, false);

    double began = seconds_now();

    if (strcmp(argv[1], "clients") == 0 || held)
        clients_run(count, held);
    else
        batch_run(jm, count, requests);
    printf("%.9f\n", seconds_now() - began);
    jm_disconnect(jm);
    return 0;
}
