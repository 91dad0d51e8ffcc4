#include "worker/mpi/exchange.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <zmq.h>

#define RECONNECT_MS 10
#define LONGEST_RECONNECT_MS 250
#define LINGER_MS 2000
#define MESSAGE_LIMIT ((int64_t)1 << 28)

typedef struct {
    uint32_t number;
    answer_handler_t *handler;
    void *context;
} pending_t;

struct exchange {
    void *socket;
    VECTOR(pending_t) pending;
    uint32_t last_number;
    bool was_answered;
};

static bool option_set(void *socket, int option, int value)
{
    return zmq_setsockopt(socket, option, &value, sizeof value) == 0;
}

static bool key_set(void *socket, int option, const curve_key_t *key)
{
    return zmq_setsockopt(socket, option, key->bytes, KEY_SIZE) == 0;
}

/* CURVE never sends the server's public key, and admits no client that lacks it. */
void *exchange_socket_open(void *zmq, const world_t *world, int type)
{
    void *socket = zmq_socket(zmq, type);
    char *endpoint = mem_format("tcp://%s", world->hub);
    bool opened =
        socket && option_set(socket, ZMQ_IPV6, world->hub[0] == '[') &&
        option_set(socket, ZMQ_LINGER, type == ZMQ_ROUTER ? LINGER_MS : 0) &&
        option_set(socket, ZMQ_SNDHWM, 0) &&
        option_set(socket, ZMQ_BACKLOG, (int)world->size + 8) &&
        option_set(socket, ZMQ_RECONNECT_IVL, RECONNECT_MS) &&
        option_set(socket, ZMQ_RECONNECT_IVL_MAX, LONGEST_RECONNECT_MS) &&
        zmq_setsockopt(socket, ZMQ_MAXMSGSIZE, &(int64_t){MESSAGE_LIMIT}, sizeof(int64_t)) == 0 &&
        (type == ZMQ_ROUTER ? option_set(socket, ZMQ_CURVE_SERVER, 1)
                            : key_set(socket, ZMQ_CURVE_SERVERKEY, &world->keys.public_key) &&
                                  key_set(socket, ZMQ_CURVE_PUBLICKEY, &world->keys.public_key)) &&
        key_set(socket, ZMQ_CURVE_SECRETKEY, &world->keys.secret_key) &&
        (type == ZMQ_ROUTER ? zmq_bind : zmq_connect)(socket, endpoint) == 0;

    free(endpoint);
    return opened ? socket : NULL;
}

exchange_t *exchange_new(void *zmq, const world_t *world)
{
    exchange_t opened = {.socket = exchange_socket_open(zmq, world, ZMQ_DEALER)};

    return opened.socket ? mem_copy(&opened, sizeof opened) : NULL;
}

void *exchange_socket(const exchange_t *self)
{
    return self->socket;
}

bool exchange_was_answered(const exchange_t *self)
{
    return self->was_answered;
}

void exchange_ask(exchange_t *self, ask_t ask, const void *data, size_t size,
                  answer_handler_t *handler, void *context)
{
    bytes_t message = {0};

    VECTOR_PUSH(self->pending, (pending_t){++self->last_number, handler, context});
    ask = (ask_t){htole64(ask.key), htole32(ask.kind), htole32(ask.count),
                  htole32(self->last_number), 0};
    bytes_append(&message, &ask, sizeof ask);
    bytes_append(&message, data, size);
    zmq_send(self->socket, message.at, message.count, 0);
    free(message.at);
}

static void answer_take(exchange_t *self, const uint8_t *data, size_t size)
{
    ask_t ask;

    if (size < sizeof ask)
        return;
    memcpy(&ask, data, sizeof ask);
    self->was_answered = true;
    for (size_t i = 0; i < self->pending.count; i++) {
        pending_t pending = self->pending.at[i];

        if (pending.number != le32toh(ask.number))
            continue;
        self->pending.at[i] = self->pending.at[--self->pending.count];
        pending.handler(pending.context, data + sizeof ask, size - sizeof ask);
        return;
    }
}

void exchange_serve(exchange_t *self)
{
    zmq_msg_t message;

    zmq_msg_init(&message);
    while (zmq_msg_recv(&message, self->socket, ZMQ_DONTWAIT) >= 0)
        answer_take(self, zmq_msg_data(&message), zmq_msg_size(&message));
    zmq_msg_close(&message);
}
