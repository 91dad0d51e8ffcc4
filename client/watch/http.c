#include "client/watch/http.h"

#include "client/cli/output/console.h"
#include "common/base/units.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

#define CONNECTIONS_LIMIT 256U
#define IDLE_SECONDS 60U
#define WAKE_MILLISECONDS 500

static const char *const HEADERS[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
     "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "same-origin"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Cache-Control", "no-store"},
};

const char *http_argument(const http_request_t *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name) ?: "";
}

static const char *header_of(const http_request_t *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

/* With any port, since ssh may forward from another. */
static bool names_loopback(const char *host)
{
    static const char *const NAMES[] = {HTTP_LOOPBACK, "localhost", "[::1]"};

    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        size_t length = strlen(NAMES[i]);
        const char *port = host + strnlen(host, length);

        if (strncasecmp(host, NAMES[i], length) == 0 &&
            (!*port || (*port == ':' && !port[1 + strspn(port + 1, "0123456789")])))
            return true;
    }
    return false;
}

static http_answer_t request_answer(const http_site_t *site, http_request_t *request,
                                    const char *method)
{
    const char *host = header_of(request, "Host") ?: "", *origin = header_of(request, "Origin");

    if (names_loopback(site->host) && !names_loopback(host))
        return (http_answer_t){MHD_HTTP_FORBIDDEN, HTTP_TEXT,
                               "This is served as 127.0.0.1 or localhost only.\n"};
    if (origin && strcmp(origin, arena_format(&request->arena, "http://%s", host)) != 0)
        return (http_answer_t){MHD_HTTP_FORBIDDEN, HTTP_TEXT, "Another site may not ask this.\n"};
    if (!request->is_post && strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        return (http_answer_t){MHD_HTTP_NOT_IMPLEMENTED, HTTP_TEXT, "Use GET or POST.\n"};
    return site->answer(site->context, request);
}

static enum MHD_Result on_request(void *site, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_size, void **seen)
{
    (void)version;
    (void)upload;
    /* An answer before the request's end would close the connection. No body is of any use. */
    if (!*seen || *upload_size) {
        *seen = connection;
        *upload_size = 0;
        return MHD_YES;
    }

    http_request_t request = {connection, path, .is_post = strcmp(method, "POST") == 0};
    http_answer_t answer = request_answer(site, &request, method);
    struct MHD_Response *response =
        request.response
            ?: MHD_create_response_from_buffer(strlen(answer.body), (void *)answer.body,
                                               MHD_RESPMEM_MUST_COPY);

    arena_clear(&request.arena);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, "Content-Type", answer.type);
    for (size_t i = 0; i < COUNT_OF(HEADERS); i++)
        MHD_add_response_header(response, HEADERS[i][0], HEADERS[i][1]);

    enum MHD_Result result = MHD_queue_response(connection, answer.status, response);

    MHD_destroy_response(response);
    return result;
}

static struct addrinfo *address_of(const http_site_t *site, arena_t *arena)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM}, *address;
    char *host = arena_string(arena, site->host + (site->host[0] == '['));
    uint64_t port;
    fault_t fault;

    if (!units_parse_count(site->port, 0, UINT16_MAX, &port, &fault))
        console_fail(JM_INVALID, "'%s' is not a port: give a number up to 65535", site->port);
    host[strcspn(host, "]")] = '\0';

    int error = getaddrinfo(host, arena_format(arena, "%u", (unsigned)port), &hints, &address);

    if (error)
        console_fail(JM_INVALID, "cannot listen on '%s': %s", site->host, gai_strerror(error));
    return address;
}

/* Not left to libmicrohttpd, which would not say why it failed. */
static int listener_open(const http_site_t *site)
{
    arena_t arena = {0};
    struct addrinfo *address = address_of(site, &arena);
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool listening =
        fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0;
    int cause = errno;

    freeaddrinfo(address);
    arena_clear(&arena);
    if (!listening)
        console_fail(JM_FAILED, "cannot listen on %s:%s: %s", site->host, site->port,
                     strerror(cause));
    return fd;
}

void http_serve(const http_site_t *site)
{
    struct MHD_Daemon *daemon = MHD_start_daemon(
        MHD_USE_EPOLL, 0, NULL, NULL, on_request, (void *)site, MHD_OPTION_LISTEN_SOCKET,
        listener_open(site), MHD_OPTION_CONNECTION_LIMIT, CONNECTIONS_LIMIT,
        MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);

    if (!daemon)
        console_fail(JM_FAILED, "cannot start the web server: %m");
    console_print("http://%s:%u%s", site->host,
                  MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_BIND_PORT)->port, site->path);
    fflush(stdout);
    console_say("serving until Ctrl-C");

    struct pollfd events = {MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, POLLIN,
                            0};

    while (!console_interrupted()) {
        MHD_UNSIGNED_LONG_LONG patience = WAKE_MILLISECONDS;

        MHD_get_timeout(daemon, &patience);
        poll(&events, 1, (int)MIN(patience, WAKE_MILLISECONDS));
        MHD_run(daemon);
    }
    MHD_stop_daemon(daemon);
}
