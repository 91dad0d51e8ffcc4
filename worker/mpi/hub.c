#include "worker/mpi/hub.h"

#include "worker/mpi/exchange.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <zmq.h>

#define ROUTE_LIMIT 16

typedef struct {
    uint8_t route[ROUTE_LIMIT];
    size_t route_size;
    ask_t ask; /* as it came */
} asker_t;

typedef struct {
    uint64_t key;
    VECTOR(asker_t) askers;
    bytes_t data;
} gathering_t;

typedef struct {
    enum {
        RANK_NEW,
        RANK_INITIALIZED,
        RANK_FINALIZED
    } state;
    bool has_ended;
    asker_t asker; /* of its end */
} rank_t;

struct hub {
    void *socket;
    VECTOR(gathering_t) gatherings;
    rank_t *ranks;
    uint32_t size, ended;
    bool any_initialized;
};

hub_t *hub_new(void *zmq, const world_t *world)
{
    hub_t opened = {.socket = exchange_socket_open(zmq, world, ZMQ_ROUTER), .size = world->size};

    if (!opened.socket)
        return NULL;
    opened.ranks = mem_zeroed(world->size * sizeof *opened.ranks);
    return mem_copy(&opened, sizeof opened);
}

void *hub_socket(const hub_t *self)
{
    return self->socket;
}

static void answer(hub_t *self, const asker_t *asker, const void *data, size_t size)
{
    bytes_t message = {0};

    bytes_append(&message, &asker->ask, sizeof asker->ask);
    bytes_append(&message, data, size);
    zmq_send(self->socket, asker->route, asker->route_size, ZMQ_SNDMORE);
    zmq_send(self->socket, message.at, message.count, 0);
    free(message.at);
}

static void on_gather(hub_t *self, const asker_t *asker, const uint8_t *data, size_t size)
{
    size_t place = 0;

    while (place < self->gatherings.count && self->gatherings.at[place].key != asker->ask.key)
        place++;
    if (place == self->gatherings.count)
        VECTOR_PUSH(self->gatherings, (gathering_t){.key = asker->ask.key});

    gathering_t *gathering = &self->gatherings.at[place];

    VECTOR_PUSH(gathering->askers, *asker);
    bytes_append(&gathering->data, data, size);
    if (gathering->askers.count < le32toh(asker->ask.count))
        return;
    for (size_t i = 0; i < gathering->askers.count; i++)
        answer(self, &gathering->askers.at[i], gathering->data.at, gathering->data.count);
    free(gathering->askers.at);
    free(gathering->data.at);
    *gathering = self->gatherings.at[--self->gatherings.count];
}

/* The others would wait for such a rank for ever. */
static bool end_is_refused(hub_t *self, const rank_t *rank)
{
    const char *words = rank->state == RANK_INITIALIZED
                            ? "the program ended without calling MPI_Finalize"
                        : rank->state == RANK_NEW && self->any_initialized
                            ? "the program ended without calling MPI_Init, which other ranks did"
                            : NULL;

    if (words)
        answer(self, &rank->asker, words, strlen(words));
    return words;
}

static void on_initialized(hub_t *self, rank_t *rank)
{
    bool is_first = !self->any_initialized;

    rank->state = RANK_INITIALIZED;
    self->any_initialized = true;
    for (uint32_t i = 0; is_first && i < self->size; i++)
        if (self->ranks[i].has_ended && end_is_refused(self, &self->ranks[i]))
            self->ended--;
}

static void on_ended(hub_t *self, rank_t *rank, const asker_t *asker, const uint8_t *words,
                     size_t size)
{
    rank->asker = *asker;
    if (rank->state == RANK_NEW && size > 0) {
        answer(self, asker, words, size);
        return;
    }
    if (end_is_refused(self, rank))
        return;
    rank->has_ended = true;
    self->ended++;
    for (uint32_t i = 0; self->ended == self->size && i < self->size; i++)
        answer(self, &self->ranks[i].asker, NULL, 0);
}

static void request_take(hub_t *self, asker_t *asker, const uint8_t *data, size_t size)
{
    memcpy(&asker->ask, data, sizeof asker->ask);
    data += sizeof asker->ask;
    size -= sizeof asker->ask;

    ask_kind_t kind = le32toh(asker->ask.kind);
    uint64_t key = le64toh(asker->ask.key);

    if (kind == ASK_GATHER) {
        on_gather(self, asker, data, size);
    } else if (key >= self->size) {
        return;
    } else if (kind == ASK_ENDED) {
        on_ended(self, &self->ranks[key], asker, data, size);
    } else {
        if (kind == ASK_INITIALIZED)
            on_initialized(self, &self->ranks[key]);
        else
            self->ranks[key].state = RANK_FINALIZED;
        answer(self, asker, NULL, 0);
    }
}

void hub_serve(hub_t *self)
{
    zmq_msg_t body;
    asker_t asker;

    zmq_msg_init(&body);
    for (int size; (size = zmq_recv(self->socket, asker.route, ROUTE_LIMIT, ZMQ_DONTWAIT)) >= 0;) {
        asker.route_size = MIN((size_t)size, ROUTE_LIMIT);
        if (zmq_msg_recv(&body, self->socket, ZMQ_DONTWAIT) >= (int)sizeof(ask_t))
            request_take(self, &asker, zmq_msg_data(&body), zmq_msg_size(&body));
    }
    zmq_msg_close(&body);
}
