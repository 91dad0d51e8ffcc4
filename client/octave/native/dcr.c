/* Decompose-compute-reduce: the two tasks on a worker, and the client's wait. */
#include "client/octave/native/item.h"

static jm_pieces_t *pieces;
static jm_results_t *results;

/* decomposes = dcr_open() */
static void dcr_open(const mex_call_t *call)
{
    bool decomposes = jm_dcr_stage() == JM_DCR_DECOMPOSE;

    check(decomposes ? jm_pieces_open(&pieces) : jm_results_open(&results));
    out_number(call, 0, decomposes);
}

static void dcr_close(const mex_call_t *call)
{
    (void)call;
    jm_pieces_close(pieces);
    jm_results_close(results);
    pieces = NULL;
    results = NULL;
}

/* dcr_add(piece): a task of the job's own function, with one input and one output. */
static void dcr_add(const mex_call_t *call)
{
    bytes_t item RELEASED_BY(bytes_release) = {0};

    if (!pieces)
        fail("invalid", "pieces can be given only while decompose runs");
    item_write_head(&item, &(item_t){.outputs = 1});
    count_write(&item, 1);
    value_write(&item, call->in[0], NULL);
    check(jm_pieces_add(pieces, item.at, item.count));
}

static void dcr_finish(const mex_call_t *call)
{
    (void)call;
    check(jm_pieces_finish(pieces));
}

/* outputs = dcr_next(): a cell of one value, or an empty one at the end. */
static void dcr_next(const mex_call_t *call)
{
    const jm_bytes_t *result;

    while (!in_time(jm_results_next(results, WAIT_SLICE, &result)))
        signals_handle();
    out_array(call, 0,
              result ? list_read(&(jm_bytes_t){result->data, result->size})
                     : mxCreateCellMatrix(0, 0));
}

/* failed = dcr_wait(cluster, ids): as jm_dcr_wait, or -1 if it has not ended within a moment. */
static void dcr_wait(const mex_call_t *call)
{
    const double *ids = mxGetPr(call->in[1]);
    jm_dcr_jobs_t jobs = {(jm_job_t)ids[0], (jm_job_t)ids[1], (jm_job_t)ids[2]};
    jm_job_t failed;
    bool ended = in_time(jm_dcr_wait(in_held(call, 0, HELD_CLUSTER), &jobs, WAIT_SLICE, &failed));

    out_number(call, 0, ended ? (double)failed : -1);
}

const command_t dcr_commands[] = {
    {"dcr_open", dcr_open, 0},
    {"dcr_close", dcr_close, 0},
    {"dcr_add", dcr_add, 1},
    {"dcr_finish", dcr_finish, 0},
    {"dcr_next", dcr_next, 0},
    {"dcr_wait", dcr_wait, 2},
    {0},
};
