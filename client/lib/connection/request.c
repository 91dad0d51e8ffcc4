/* One request on whichever channel is free. */
#include "client/lib/connection/channel.h"

void *call_run(jm_t *jm, call_t *call, Pb__Message__BodyCase expected, int64_t deadline)
{
    channel_t *channel = channel_take(jm);

    if (!channel)
        return NULL;
    channel_send(channel, call);

    void *body = channel_next(channel, expected, deadline);

    channel_give_back(&channel);
    return body;
}

bool call_finish(jm_t *jm, call_t *call)
{
    bool done = CALL_RUN(jm, call, DONE);

    call_clear(call);
    return done;
}
