/* One tunnel as a guardian sees it: what workerd asks for, the descriptors that it gets, and the
 * socket between the two. */
#pragma once

#include "worker/guardian/guardian_protocol.h"
#include "worker/guardian/sandbox/account.h"

typedef struct {
    frames_t frames;
    arena_t arena;
    guardian_tunnel_t asked;
    const Pb__TunnelOpen *open; /* NULL for no tunnel */
    int child_fds[3];           /* to be the process's 0, 1 and 2; -1 leaves one as it is */

    /* So that input which is cut off never looks complete to the process. */
    int held_input;
} tunnel_request_t;

/* Takes the socket. */
void tunnel_request_read(tunnel_request_t *self, int socket);
void tunnel_request_close(tunnel_request_t *self);

/* Whether its client has gone while it waited. */
bool tunnel_request_is_abandoned(const tunnel_request_t *self);

/* Makes a terminal if one was asked for, or else that many pipes, and gives workerd its ends.
 * False leaves the cause in errno. */
bool tunnel_request_connect(tunnel_request_t *self, const account_t *account, int pipes);

/* For the process: its descriptors, and a session of its own. Safe after vfork. */
bool tunnel_request_adopt(const tunnel_request_t *self);

/* For its parent, once it has started. */
void tunnel_request_let_go(tunnel_request_t *self);

typedef enum {
    TUNNEL_IS_OPEN,
    TUNNEL_IS_COMPLETE, /* all of the input has come */
    TUNNEL_IS_ABANDONED,
} tunnel_news_t;

/* When the socket is readable. */
tunnel_news_t tunnel_request_hear(tunnel_request_t *self);

/* Gives workerd that one descriptor, or none for -1. */
void tunnel_request_accept(tunnel_request_t *self, int fd);

/* `words` is NULL unless it failed. */
void tunnel_request_answer(tunnel_request_t *self, uint32_t status, const char *words);
