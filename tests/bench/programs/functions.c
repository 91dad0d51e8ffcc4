/* functions N [print]: identity tasks through libjm, which with `print` also write a line each.
 * The program is its own runner. */
#include "tests/bench/programs/library.h"

static void identity(const jm_call_t *call, void *context)
{
    if (context)
        printf("%u\n", call->task);
    jm_return(call, call->item.data, call->item.size);
}

static jm_job_t job_submit(jm_t *jm, char **argv, long count)
{
    jm_spec_t *spec = jm_spec_new();
    jm_feed_t *feed;
    char task[TASK_SIZE];

    must(jm_spec_runner(spec, (const char *[]){argv[0], argv[2], NULL}));
    must(jm_feed_open(jm, spec, JM_FEED_OPEN, &feed));
    for (long number = 1; number <= count; number++)
        must(jm_feed_add(feed, &(jm_bytes_t){task, task_format(task, "f", number)}, 1));
    must(jm_feed_finish(feed));

    jm_job_t job = jm_feed_job(feed);

    jm_feed_close(feed);
    jm_spec_free(spec);
    return job;
}

static void results_check(jm_t *jm, jm_job_t job, long count)
{
    jm_reader_t *reader;
    const jm_task_t *tasks;
    char wanted[TASK_SIZE];
    long seen = 0;

    must(jm_reader_open(jm, job, 1, JM_ALL_TASKS, JM_WITH(JM_VALUE), &reader));
    for (size_t batch = 1; batch > 0;) {
        must(jm_reader_next(reader, JM_FOREVER, &tasks, &batch));
        for (size_t i = 0; i < batch; i++) {
            const jm_bytes_t *value = &tasks[i].streams[JM_VALUE];

            REQUIRE(value->size == task_format(wanted, "f", ++seen));
            REQUIRE(memcmp(value->data, wanted, value->size) == 0);
        }
    }
    REQUIRE(seen == count);
    jm_reader_close(reader);
}

int main(int argc, char **argv)
{
    if (jm_is_runner())
        return (int)jm_serve(&(jm_service_t){.function = identity, .context = argv[1]});
    REQUIRE(argc >= 2);

    long count = strtol(argv[1], NULL, 10);
    jm_t *jm = cluster_connect();
    double began = seconds_now();

    results_check(jm, job_submit(jm, argv, count), count);
    printf("%.9f\n", seconds_now() - began);
    jm_disconnect(jm);
    return 0;
}
