#include "client/web/probe.h"

static bool must_stop(void *context)
{
    return ((probe_t *)context)->must_stop;
}

static void *probe_run(void *context)
{
    probe_t *self = context;
    jm_cluster_report_t *report = NULL;
    jm_t *jm;

    if (jm_connect(self->profile, JM_NO_START, &jm) == JM_OK) {
        jm_set_hooks(jm, &(jm_hooks_t){.interrupted = must_stop, .context = self});
        jm_get_cluster_report(jm, false, &report);
        jm_report_free(report);
        jm_disconnect(jm);
    }
    self->has_ended = true;
    return NULL;
}

void probe_start(probe_t *self)
{
    self->has_ended = self->must_stop = false;
    self->is_looking = pthread_create(&self->thread, NULL, probe_run, self) == 0;
}

bool probe_is_over(probe_t *self)
{
    if (self->has_ended)
        probe_stop(self);
    return !self->is_looking;
}

void probe_stop(probe_t *self)
{
    self->must_stop = true;
    if (self->is_looking)
        pthread_join(self->thread, NULL);
    self->is_looking = false;
}
