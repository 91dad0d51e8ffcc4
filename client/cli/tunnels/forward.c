/* jm forward. */
#include "client/cli/command_table.h"
#include "client/cli/tunnels/terminal.h"
#include "common/base/units.h"

#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

typedef struct {
    uint16_t local, remote;
} ports_t;

static uint16_t port_parse(invocation_t *invocation, const char *text, uint64_t least)
{
    uint64_t port;
    fault_t fault;

    if (!units_parse_count(text, least, UINT16_MAX, &port, &fault))
        invocation_refuse(invocation, "'%s' is not a port: give PORT or LOCAL:PORT, up to 65535",
                          text);
    return (uint16_t)port;
}

static ports_t ports_parse(invocation_t *invocation, const char *text)
{
    char *rest = arena_string(&invocation->arena, text), *local = strsep(&rest, ":");
    uint16_t remote = port_parse(invocation, rest ?: local, 1);

    return (ports_t){port_parse(invocation, local, 0), remote};
}

static int loopback_listen(uint16_t *port)
{
    struct sockaddr_in address = {AF_INET, htons(*port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), on = 1;

    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        bind(fd, (struct sockaddr *)&address, size) != 0 || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, (struct sockaddr *)&address, &size) != 0)
        console_fail(JM_FAILED, "cannot listen on port %u here: %m; choose another as LOCAL:PORT",
                     *port);
    *port = ntohs(address.sin_port);
    return fd;
}

static void on_ready(void *context)
{
    const ports_t *ports = context;

    printf("127.0.0.1:%u\n", ports->local);
    fflush(stdout);
    console_say("that address leads to the task's port %u, until it ends or you press Ctrl-C",
                ports->remote);
}

static int run_forward(invocation_t *invocation)
{
    ports_t ports = ports_parse(invocation, invocation->operands.at[2]);
    uint32_t task = invocation_task(invocation, 1);
    jm_tunnel_t tunnel = terminal_tunnel(invocation_job(invocation, 0), task, false);
    int listener = loopback_listen(&ports.local);

    tunnel.on_ready = on_ready;
    tunnel.context = &ports;

    jm_status_t status = jm_forward(invocation->jm, &tunnel, listener, ports.remote);

    close(listener);
    if (status == JM_INTERRUPTED)
        return JM_OK;
    must(status);
    console_say("the task has ended");
    return JM_OK;
}

const command_t FORWARD_COMMAND = {
    .name = "forward",
    .operands = "JOB TASK [LOCAL:]PORT",
    .summary = "Reach a port of a running task's machine from this one",
    .details = "It listens on 127.0.0.1, and prints the address once the task runs. LOCAL is the "
               "same as PORT unless it is given; 0 takes any free port. Everyone on this machine "
               "can connect to it, so keep the server's own password on.",
    .examples = WORDS("jm forward last 1 8888", "jm forward 12 7 16006:6006"),
    .least = 3,
    .most = 3,
    .run = run_forward,
};
