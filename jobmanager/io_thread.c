#include "jobmanager/io_thread.h"

#include "common/base/handover.h"
#include "common/base/mem.h"

#include <unistd.h>

#include <czmq.h>

struct io_thread {
    zactor_t *actor;
    size_t posted;
};

static io_request_t *io_request_receive(void *socket)
{
    io_request_t *io_request = NULL;
    long size = TEMP_FAILURE_RETRY(zmq_recv(socket, &io_request, sizeof(io_request_t *), 0));

    if (size != sizeof(io_request_t *)) /* zactor's word to end */
        return NULL;
    HANDOVER_RECEIVE(io_request);
    return io_request;
}

static void io_request_send(void *socket, io_request_t *io_request)
{
    HANDOVER_SEND(io_request);
    TEMP_FAILURE_RETRY(zmq_send(socket, &io_request, sizeof(io_request_t *), 0));
}

static void io_thread_run(zsock_t *pipe, void *unused)
{
    void *socket = zsock_resolve(pipe);

    (void)unused;
    zsock_signal(pipe, 0);
    for (io_request_t *io_request; (io_request = io_request_receive(socket));) {
        io_request->work(io_request);
        io_request_send(socket, io_request);
    }
}

io_thread_t *io_thread_new(void)
{
    io_thread_t *self = mem_zeroed(sizeof *self);

    zsys_set_pipehwm(0); /* callers bound their I/O requests; a full pipe each way would deadlock */
    self->actor = zactor_new(io_thread_run, NULL);
    return self;
}

void io_thread_destroy(io_thread_t **self)
{
    if (!*self)
        return;
    io_thread_finish(*self);
    zactor_destroy(&(*self)->actor);
    free(*self);
    *self = NULL;
}

void io_thread_post(io_thread_t *self, io_request_t *io_request)
{
    self->posted++;
    io_request_send(zactor_resolve(self->actor), io_request);
}

bool io_thread_is_idle(const io_thread_t *self)
{
    return self->posted == 0;
}

zmq_pollitem_t io_thread_poll_item(const io_thread_t *self)
{
    return (zmq_pollitem_t){zactor_resolve(self->actor), .events = ZMQ_POLLIN};
}

void io_thread_collect(io_thread_t *self)
{
    io_request_t *io_request = io_request_receive(zactor_resolve(self->actor));

    self->posted--;
    io_request->done(io_request);
}

void io_thread_finish(io_thread_t *self)
{
    while (!io_thread_is_idle(self))
        io_thread_collect(self);
}
