/* Sums the squares of 1 to N with jm_dcr_serve, as its own client and runner. */
#include "client/lib/jm.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static long number_in(jm_bytes_t bytes)
{
    long number;

    memcpy(&number, bytes.data, sizeof number);
    return number;
}

static jm_status_t decompose(const jm_call_t *call, jm_pieces_t *pieces, void *context)
{
    jm_status_t status = JM_OK;

    (void)context;
    for (long piece = 1; status == JM_OK && piece <= number_in(call->item); piece++)
        status = jm_pieces_add(pieces, &piece, sizeof piece);
    return status;
}

static void compute(const jm_call_t *call, void *context)
{
    long square = number_in(call->item) * number_in(call->item);

    (void)context;
    jm_return(call, &square, sizeof square);
}

static jm_status_t reduce(const jm_call_t *call, jm_results_t *results, void *context)
{
    const jm_bytes_t *result;
    jm_status_t status;
    long sum = 0;

    (void)context;
    while ((status = jm_results_next(results, JM_FOREVER, &result)) == JM_OK && result)
        sum += number_in(*result);
    jm_return(call, &sum, sizeof sum);
    return status;
}

static void must(jm_status_t status)
{
    if (status != JM_OK) {
        fprintf(stderr, "%s\n", jm_error());
        exit((int)status);
    }
}

int main(int argc, char **argv)
{
    if (jm_is_runner())
        return (int)jm_dcr_serve(&(jm_dcr_service_t){decompose, compute, reduce, NULL});

    long last = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    jm_spec_t *spec = jm_spec_new();
    const jm_task_t *task;
    jm_reader_t *reader;
    jm_dcr_jobs_t jobs;
    jm_job_t failed;
    size_t count;
    jm_t *jm;

    must(jm_connect(NULL, 0, &jm));
    must(jm_spec_runner(spec, (const char *[]){argv[0], NULL}));
    must(jm_dcr_submit(jm, spec, &(jm_dcr_t){.item = {&last, sizeof last}}, &jobs));
    must(jm_dcr_wait(jm, &jobs, JM_FOREVER, &failed));
    must(jm_reader_open(jm, jobs.reduce, 1, 1, JM_WITH(JM_VALUE), &reader));
    must(jm_reader_next(reader, JM_FOREVER, &task, &count));
    if (!failed)
        printf("%ld\n", number_in(task->streams[JM_VALUE]));
    jm_reader_close(reader);
    jm_spec_free(spec);
    jm_disconnect(jm);
    return failed != 0;
}
