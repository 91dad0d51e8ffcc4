/* gearman work|commands|functions|queue N [stored]
 * Gearman stores only background jobs, which have no result. So with `stored`, a worker submits its
 * answer as a second background job, which the client takes. */
#include "tests/bench/programs/bench.h"

#include <libgearman/gearman.h>

#define HOST "127.0.0.1"
#define PORT 4730

static gearman_client_st *client;
static bool stored;
static long answers;

static void *on_task(gearman_job_st *job, void *context, size_t *size, gearman_return_t *status)
{
    const char *task = gearman_job_workload(job);
    size_t task_size = gearman_job_workload_size(job);

    (void)context;
    task_perform(task);
    *size = stored ? 0 : task_size;
    *status = stored ? gearman_client_do_background(client, "answer", NULL, task, task_size, NULL)
                     : GEARMAN_SUCCESS;
    return stored ? NULL : strndup(task, task_size);
}

static void *on_answer(gearman_job_st *job, void *context, size_t *size, gearman_return_t *status)
{
    (void)context;
    answers += gearman_job_workload_size(job) > 0;
    *size = 0;
    *status = GEARMAN_SUCCESS;
    return NULL;
}

static gearman_return_t on_complete(gearman_task_st *task)
{
    answers += gearman_task_data_size(task) > 0;
    return GEARMAN_SUCCESS;
}

static void window_submit(const char *action, long first, long end)
{
    char tasks[WINDOW][TASK_SIZE];

    for (long number = first; number < end; number++) {
        char *task = tasks[number - first];
        gearman_return_t status;

        (stored ? gearman_client_add_task_background : gearman_client_add_task)(
            client, NULL, NULL, "task", NULL, task, task_format(task, action, number), &status);
        REQUIRE(status == GEARMAN_SUCCESS);
    }
    REQUIRE(gearman_client_run_tasks(client) == GEARMAN_SUCCESS);
}

int main(int argc, char **argv)
{
    REQUIRE(argc >= 3);

    long count = strtol(argv[2], NULL, 10);
    bool works = strcmp(argv[1], "work") == 0, collects = strcmp(argv[1], "queue") != 0;
    gearman_worker_st *worker = gearman_worker_create(NULL);

    stored = argc > 3 || !collects;
    client = gearman_client_create(NULL);
    gearman_client_add_options(client, GEARMAN_CLIENT_FREE_TASKS);
    gearman_client_set_complete_fn(client, on_complete);
    REQUIRE(gearman_client_add_server(client, HOST, PORT) == GEARMAN_SUCCESS);
    REQUIRE(gearman_worker_add_server(worker, HOST, PORT) == GEARMAN_SUCCESS);
    gearman_worker_add_function(worker, works ? "task" : "answer", 0, works ? on_task : on_answer,
                                NULL);

    double began = seconds_now();

    for (long first = 0; first < count; first += WINDOW)
        window_submit(argv[1], first, first + WINDOW < count ? first + WINDOW : count);
    while (works || (stored && collects && answers < count))
        REQUIRE(gearman_worker_work(worker) == GEARMAN_SUCCESS);
    REQUIRE(!collects || answers == count);
    printf("%.9f\n", seconds_now() - began);
    return 0;
}
