/* jm_dcr_serve: the three stages as C functions. */
#include "client/lib/runner/dcr.h"

static void decompose_serve(const jm_call_t *call, const jm_dcr_service_t *service)
{
    jm_pieces_t *pieces = NULL;

    if (jm_pieces_open(&pieces) != JM_OK ||
        service->decompose(call, pieces, service->context) != JM_OK ||
        jm_pieces_finish(pieces) != JM_OK)
        jm_raise(call, *jm_error() ? jm_error() : "decompose failed");
    jm_pieces_close(pieces);
}

static void reduce_serve(const jm_call_t *call, const jm_dcr_service_t *service)
{
    jm_results_t *results = NULL;

    if (jm_results_open(&results) != JM_OK ||
        service->reduce(call, results, service->context) != JM_OK || !results_check(results))
        jm_raise(call, *jm_error() ? jm_error() : "reduce failed");
    jm_results_close(results);
}

static void stage_serve(const jm_call_t *call, void *context)
{
    (jm_dcr_stage() == JM_DCR_DECOMPOSE ? decompose_serve : reduce_serve)(call, context);
}

jm_status_t jm_dcr_serve(const jm_dcr_service_t *service)
{
    if (jm_dcr_stage() == JM_DCR_COMPUTE)
        return jm_serve(&(jm_service_t){.function = service->compute, .context = service->context});
    return jm_serve(&(jm_service_t){.function = stage_serve, .context = (void *)service});
}
