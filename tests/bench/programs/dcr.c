/* dcr N: sums 1 to N as a decompose-compute-reduce of N pieces, and prints the sum. */
#include "tests/bench/programs/library.h"

static long number_in(jm_bytes_t bytes)
{
    long number;

    REQUIRE(bytes.size == sizeof number);
    return *(long *)memcpy(&number, bytes.data, sizeof number);
}

static jm_status_t decompose(const jm_call_t *call, jm_pieces_t *pieces, void *context)
{
    (void)context;
    for (long piece = 1, last = number_in(call->item); piece <= last; piece++)
        must(jm_pieces_add(pieces, &piece, sizeof piece));
    return JM_OK;
}

static void compute(const jm_call_t *call, void *context)
{
    (void)context;
    jm_return(call, call->item.data, call->item.size);
}

static jm_status_t reduce(const jm_call_t *call, jm_results_t *results, void *context)
{
    const jm_bytes_t *result;
    long sum = 0;

    (void)context;
    while (must(jm_results_next(results, JM_FOREVER, &result)), result)
        sum += number_in(*result);
    jm_return(call, &sum, sizeof sum);
    return JM_OK;
}

int main(int argc, char **argv)
{
    if (jm_is_runner())
        return (int)jm_dcr_serve(&(jm_dcr_service_t){decompose, compute, reduce, NULL});
    REQUIRE(argc == 2);

    long last = strtol(argv[1], NULL, 10);
    jm_t *jm = cluster_connect();
    jm_spec_t *spec = jm_spec_new();
    const jm_task_t *answer;
    jm_reader_t *reader;
    jm_dcr_jobs_t jobs;
    size_t count;

    must(jm_spec_runner(spec, (const char *[]){argv[0], NULL}));
    must(jm_dcr_submit(jm, spec, &(jm_dcr_t){.item = {&last, sizeof last}}, &jobs));
    must(jm_reader_open(jm, jobs.reduce, 1, 1, JM_WITH(JM_VALUE), &reader));
    must(jm_reader_next(reader, JM_FOREVER, &answer, &count));
    REQUIRE(count == 1 && answer->state == JM_TASK_SUCCEEDED);
    printf("%ld\n", number_in(answer->streams[JM_VALUE]));
    jm_reader_close(reader);
    jm_spec_free(spec);
    jm_disconnect(jm);
    return 0;
}
