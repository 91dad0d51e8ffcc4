/* An HTTP server on one thread. It refuses what another site's page could make a browser ask. */
#pragma once

#include "common/base/arena.h"

#include <microhttpd.h>
#include <stdbool.h>

#define HTTP_LOOPBACK "127.0.0.1"
#define HTTP_TEXT "text/plain; charset=utf-8"

typedef struct {
    struct MHD_Connection *connection;
    const char *path;
    bool is_post;                  /* else it is GET or HEAD */
    arena_t arena;                 /* lasts until the answer is made */
    struct MHD_Response *response; /* an answer that has no `body` leaves its own here */
} http_request_t;

typedef struct {
    unsigned status;
    const char *type;
    const char *body;
} http_answer_t;

typedef struct {
    const char *host, *port; /* port "0" is any that is free */
    const char *path;        /* of the URL to print */
    http_answer_t (*answer)(void *context, http_request_t *request);
    void *context;
} http_site_t;

/* Prints the URL, and serves until interrupted. Ends the program if it cannot listen. */
void http_serve(const http_site_t *site);

/* A value from the URL's query, or "". */
const char *http_argument(const http_request_t *request, const char *name);
