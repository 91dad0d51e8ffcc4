/* One end of a tunnel: it copies between local descriptors and the other end, in numbered pieces.
 * A piece is kept until the other end has handed it on. That bounds what waits anywhere, and lets
 * a tunnel ride through a broken connection or a restart of the manager. Nothing here waits. */
#pragma once

#include "common/base/wire.h"

#include <bsd/sys/queue.h>

#define TUNNEL_SILENCE_LIMIT MINUTE
#define TUNNEL_COMMAND_LIMIT (64 * KIB)
#define TUNNEL_STREAMS 2 /* OUTPUT and ERRORS */

/* How much may be on its way. Ctrl-C in a terminal takes effect behind all of that. */
#define TUNNEL_WINDOW (2 * MIB)
#define TUNNEL_TERMINAL_WINDOW (64 * KIB)

typedef struct {
    STAILQ_HEAD(, tunnel_piece) list;
    size_t weight;
} tunnel_pieces_t;

typedef struct {
    Pb__Tunnel header; /* of the next message; the owner sets what only its side says */
    size_t window;
    int sources[TUNNEL_STREAMS], sinks[TUNNEL_STREAMS]; /* the owner's; -1 for none */
    bool holds_pieces;                                  /* until the sinks are known */
    int64_t heard_at, speak_at;

    /* For the owner to act on. */
    bool source_ended[TUNNEL_STREAMS], sink_ended[TUNNEL_STREAMS];
    int source_error, sink_error;
    bool has_exit;
    uint32_t exit_status;
    char *exit_words; /* may be NULL */

    tunnel_pieces_t outgoing, incoming;
    struct tunnel_piece *unsent;
    uint64_t made;
    size_t untold_weight;
    int64_t resend_asked_at;
} tunnel_t;

/* It must stay where it is. */
void tunnel_init(tunnel_t *self, uint64_t id, size_t window);
void tunnel_free(tunnel_t *self);

/* Whether to wait for that source to be readable. */
bool tunnel_wants_input(const tunnel_t *self, int stream);

/* One read of it. False if it had nothing for now. */
bool tunnel_read(tunnel_t *self, int stream);

/* As if its first source had ended. */
void tunnel_end_input(tunnel_t *self);

/* `words` may be NULL. */
void tunnel_add_exit(tunnel_t *self, uint32_t status, const char *words);

void tunnel_on_message(tunnel_t *self, const Pb__Tunnel *message);

/* Hands on what has come. Gives the sink to wait for, or -1. A sink that fails drops its bytes. */
int tunnel_write(tunnel_t *self);

/* Sends what is due, and gives the steady time at which more will be. */
typedef bool tunnel_sender_t(void *context, Pb__Message *message);
int64_t tunnel_send(tunnel_t *self, tunnel_sender_t *send, void *context);

/* Tells the other end that there is no tunnel of that id here. */
void tunnel_send_closed(Pb__Tunnel header, tunnel_sender_t *send, void *context);

/* For a log, to go between a user and a task. */
const char *tunnel_purpose(arena_t *arena, const Pb__TunnelOpen *open);
