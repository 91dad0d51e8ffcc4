#include "jobmanager/lane.h"

#include "common/mem.h"

#include <czmq.h>

struct lane {
    zactor_t *actor;
    size_t posted;
};

static errand_t *errand_receive(void *socket)
{
    errand_t *errand = NULL;
    int size;

    while ((size = zmq_recv(socket, &errand, sizeof(errand_t *), 0)) < 0 && errno == EINTR)
        continue;
    return size == sizeof(errand_t *) ? errand : NULL; /* else it is zactor's word to end */
}

static void lane_run(zsock_t *pipe, void *unused)
{
    void *socket = zsock_resolve(pipe);

    (void)unused;
    zsock_signal(pipe, 0);
    for (errand_t *errand; (errand = errand_receive(socket));) {
        errand->work(errand);
        zmq_send(socket, &errand, sizeof(errand_t *), 0);
    }
}

lane_t *lane_new(void)
{
    lane_t *self = mem_zeroed(sizeof *self);

    zsys_set_pipehwm(0); /* callers bound their errands; a full pipe each way would deadlock */
    self->actor = zactor_new(lane_run, NULL);
    return self;
}

void lane_destroy(lane_t **self)
{
    if (!*self)
        return;
    lane_finish(*self);
    zactor_destroy(&(*self)->actor);
    free(*self);
    *self = NULL;
}

void lane_post(lane_t *self, errand_t *errand)
{
    self->posted++;
    zmq_send(zactor_resolve(self->actor), &errand, sizeof(errand_t *), 0);
}

bool lane_is_idle(const lane_t *self)
{
    return self->posted == 0;
}

zmq_pollitem_t lane_poll_item(const lane_t *self)
{
    return (zmq_pollitem_t){zactor_resolve(self->actor), .events = ZMQ_POLLIN};
}

void lane_collect(lane_t *self)
{
    errand_t *errand = errand_receive(zactor_resolve(self->actor));

    self->posted--;
    errand->done(errand);
}

void lane_finish(lane_t *self)
{
    while (!lane_is_idle(self))
        lane_collect(self);
}
