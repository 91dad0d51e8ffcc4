/* Submits the flow file that it is given, and is interrupted once its first step is a job. Then it
 * submits a fresh copy twice. It prints what libjm says of each. */
#include "client/lib/jm.h"

#include <stdio.h>

static bool first_step_is_submitted(void *flow)
{
    return jm_flow_step(flow, 0)->job;
}

static void submit(jm_t *jm, jm_flow_t *flow)
{
    jm_status_t status = jm_flow_submit(jm, flow);

    printf("%d|%s|%s|%d\n", status, status == JM_OK ? "" : jm_error(), jm_flow_remains(flow) ?: "",
           (int)jm_flow_step(flow, 0)->job);
}

int main(int argc, char **argv)
{
    jm_flow_t *interrupted, *whole;
    jm_t *jm;

    if (argc != 2 || jm_connect(NULL, 0, &jm) != JM_OK ||
        jm_flow_open(argv[1], NULL, &interrupted) != JM_OK ||
        jm_flow_open(argv[1], NULL, &whole) != JM_OK)
        return 1;
    jm_set_hooks(jm, &(jm_hooks_t){.interrupted = first_step_is_submitted, .context = interrupted});
    submit(jm, interrupted);
    jm_set_hooks(jm, &(jm_hooks_t){0});
    submit(jm, whole);
    submit(jm, whole);
    jm_flow_close(interrupted);
    jm_flow_close(whole);
    jm_disconnect(jm);
    return 0;
}
