#include "common/net/tunnel.h"

#include "common/base/clock.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PIECE_LIMIT (64 * KIB)
#define PIECE_OVERHEAD 256 /* so that a window holds a bounded number of tiny pieces */
#define SPEAK_INTERVAL SECOND
#define SEND_PAUSE (20 * MILLISECOND)

typedef struct tunnel_piece {
    STAILQ_ENTRY(tunnel_piece) next;
    Pb__TunnelPiece wire;
    size_t written;
    uint8_t data[];
} piece_t;

static size_t piece_weight(const piece_t *piece)
{
    return piece->wire.data.len + PIECE_OVERHEAD;
}

static piece_t *pieces_add(tunnel_pieces_t *pieces, uint64_t number, Pb__TunnelPiece__Kind kind,
                           const void *data, size_t size)
{
    piece_t *piece = mem_resize(NULL, sizeof *piece + size);

    *piece = (piece_t){.wire = PB__TUNNEL_PIECE__INIT};
    piece->wire.number = number;
    piece->wire.kind = kind;
    piece->wire.data = (ProtobufCBinaryData){size, piece->data};
    if (size)
        memcpy(piece->data, data, size);
    STAILQ_INSERT_TAIL(&pieces->list, piece, next);
    pieces->weight += piece_weight(piece);
    return piece;
}

static void pieces_drop_through(tunnel_pieces_t *pieces, uint64_t number)
{
    for (piece_t *piece; (piece = STAILQ_FIRST(&pieces->list)) && piece->wire.number <= number;) {
        STAILQ_REMOVE_HEAD(&pieces->list, next);
        pieces->weight -= piece_weight(piece);
        free(piece);
    }
}

void tunnel_init(tunnel_t *self, uint64_t id, size_t window)
{
    *self = (tunnel_t){PB__TUNNEL__INIT, window, {-1, -1}, {-1, -1}, .heard_at = clock_steady()};
    self->header.id = id;
    STAILQ_INIT(&self->outgoing.list);
    STAILQ_INIT(&self->incoming.list);
}

void tunnel_free(tunnel_t *self)
{
    pieces_drop_through(&self->outgoing, UINT64_MAX);
    pieces_drop_through(&self->incoming, UINT64_MAX);
    free(self->exit_words);
}

bool tunnel_wants_input(const tunnel_t *self, int stream)
{
    return self->sources[stream] >= 0 && !self->source_ended[stream] &&
           self->outgoing.weight < self->window;
}

static piece_t *outgoing_add(tunnel_t *self, Pb__TunnelPiece__Kind kind, const void *data,
                             size_t size)
{
    piece_t *piece = pieces_add(&self->outgoing, ++self->made, kind, data, size);

    self->unsent = self->unsent ?: piece;
    return piece;
}

/* A source that fails gets no last piece, so that the other end cannot take it for complete. */
bool tunnel_read(tunnel_t *self, int stream)
{
    uint8_t buffer[PIECE_LIMIT];
    ssize_t size = read(self->sources[stream], buffer, sizeof buffer);

    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return false;
    self->source_ended[stream] = size <= 0;
    if (size < 0)
        self->source_error = errno;
    else
        outgoing_add(self, stream, buffer, (size_t)size);
    return true;
}

void tunnel_end_input(tunnel_t *self)
{
    self->source_ended[0] = true;
    outgoing_add(self, PB__TUNNEL_PIECE__KIND__OUTPUT, NULL, 0);
}

void tunnel_add_exit(tunnel_t *self, uint32_t status, const char *words)
{
    outgoing_add(self, PB__TUNNEL_PIECE__KIND__EXIT, words, strlen(words ?: ""))->wire.status =
        status;
}

static void piece_take(tunnel_t *self, const Pb__TunnelPiece *piece)
{
    bool fits = piece->data.len <= PIECE_LIMIT &&
                self->incoming.weight <= TUNNEL_WINDOW + 2 * (PIECE_LIMIT + PIECE_OVERHEAD);

    if (piece->number == self->header.received + 1 && fits)
        pieces_add(&self->incoming, ++self->header.received, piece->kind, piece->data.data,
                   piece->data.len)
            ->wire.status = piece->status;
}

static void outgoing_settle(tunnel_t *self, const Pb__Tunnel *message)
{
    if (message->resend || (self->unsent && self->unsent->wire.number <= message->received))
        STAILQ_FOREACH(self->unsent, &self->outgoing.list, next)
    if (self->unsent->wire.number > message->received)
        break;
    pieces_drop_through(&self->outgoing, MIN(message->written, message->received));
}

/* Messages keep their order, so a piece that was sent and is not here is lost. */
void tunnel_on_message(tunnel_t *self, const Pb__Tunnel *message)
{
    self->heard_at = clock_steady();
    if (message->piece)
        piece_take(self, message->piece);
    outgoing_settle(self, message);
    if (message->sent > self->header.received &&
        self->heard_at - self->resend_asked_at >= SPEAK_INTERVAL) {
        self->header.resend = true;
        self->resend_asked_at = self->heard_at;
        self->speak_at = 0;
    }
}

/* False if the sink has no room for the rest. */
static bool piece_write(tunnel_t *self, piece_t *piece)
{
    const Pb__TunnelPiece *wire = &piece->wire;
    unsigned stream = wire->kind;

    if (stream >= TUNNEL_STREAMS) {
        free(self->exit_words);
        self->exit_words = wire->data.len ? strndup((char *)piece->data, wire->data.len) : NULL;
        self->exit_status = wire->status;
        self->has_exit = true;
        return true;
    }
    self->sink_ended[stream] |= wire->data.len == 0;
    while (self->sinks[stream] >= 0 && !self->sink_ended[stream] &&
           piece->written < wire->data.len) {
        ssize_t size = write(self->sinks[stream], piece->data + piece->written,
                             wire->data.len - piece->written);

        if (size < 0 && (errno == EAGAIN || errno == EINTR))
            return false;
        if (size < 0) {
            self->sink_error = errno;
            self->sink_ended[stream] = true;
        }
        piece->written += (size_t)MAX(size, 0);
    }
    return true;
}

int tunnel_write(tunnel_t *self)
{
    for (piece_t *piece; !self->holds_pieces && (piece = STAILQ_FIRST(&self->incoming.list));) {
        if (!piece_write(self, piece))
            return self->sinks[piece->wire.kind];
        self->untold_weight += piece_weight(piece);
        if (self->untold_weight >= self->window / 4)
            self->speak_at = 0;
        pieces_drop_through(&self->incoming, ++self->header.written);
    }
    return -1;
}

static bool header_send(Pb__Tunnel *header, tunnel_sender_t *send, void *context)
{
    Pb__Message message = PB__MESSAGE__INIT;

    message.request = header->id;
    message.body_case = PB__MESSAGE__BODY_TUNNEL;
    message.tunnel = header;
    return send(context, &message);
}

int64_t tunnel_send(tunnel_t *self, tunnel_sender_t *send, void *context)
{
    int64_t now = clock_steady();

    while (self->unsent || now >= self->speak_at) {
        Pb__Tunnel header = self->header;

        header.piece = self->unsent ? &self->unsent->wire : NULL;
        header.sent = header.piece ? header.piece->number : self->made;
        if (!header_send(&header, send, context))
            return now + SEND_PAUSE;
        self->unsent = self->unsent ? STAILQ_NEXT(self->unsent, next) : NULL;
        self->header.resend = false;
        self->untold_weight = 0;
        self->speak_at = now + SPEAK_INTERVAL;
    }
    return self->speak_at;
}

void tunnel_send_closed(Pb__Tunnel header, tunnel_sender_t *send, void *context)
{
    header.open = NULL;
    header.piece = NULL;
    header.closed = true;
    header_send(&header, send, context);
}

const char *tunnel_purpose(arena_t *arena, const Pb__TunnelOpen *open)
{
    switch (open->kind) {
    case PB__TUNNEL_OPEN__KIND__COMMAND:
        return arena_format(arena, "runs '%.100s' in", open->n_argv ? open->argv[0] : "");
    case PB__TUNNEL_OPEN__KIND__TASK:
        return *open->terminal ? "has a terminal on" : "gives input to";
    default:
        return arena_format(arena, "reaches port %u of", open->port);
    }
}
