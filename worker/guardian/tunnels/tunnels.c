#include "worker/guardian/tunnels/tunnels.h"

#include "common/base/clock.h"
#include "common/net/tunnel.h"
#include "worker/guardian/files/cache_access.h"

#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

static void request_serve(guardian_t *guardian, const task_setting_t *task,
                          tunnel_request_t *request)
{
    Pb__TunnelOpen__Kind kind = request->open->kind;

    if (kind == PB__TUNNEL_OPEN__KIND__WATCH) {
        tunnel_request_accept(request, -1);
        return;
    }
    if (kind != PB__TUNNEL_OPEN__KIND__PORT && kind != PB__TUNNEL_OPEN__KIND__COMMAND) {
        tunnel_request_answer(request, EXIT_FAILURE, "the task is not waiting for input");
        return;
    }

    pid_t child = fork();

    if (child < 0)
        tunnel_request_answer(
            request, EXIT_FAILURE,
            arena_format(&request->arena, "the worker cannot start a process: %m"));
    else if (child == 0 && kind == PB__TUNNEL_OPEN__KIND__PORT)
        tunnel_port_connect(&guardian->job.account, request);
    else if (child == 0)
        tunnel_command_run(guardian, task, request);
}

void tunnels_serve(guardian_t *guardian, const task_setting_t *task)
{
    while (guardian->tunnels.count > 0) {
        tunnel_request_t *request = &guardian->tunnels.at[--guardian->tunnels.count];

        if (request->open && request->asked.exec_id == task->exec_id &&
            !tunnel_request_is_abandoned(request))
            request_serve(guardian, task, request);
        tunnel_request_close(request);
    }
}

static bool own_take(guardian_t *guardian, tunnel_request_t *own)
{
    bool has_terminal = guardian->job.spec->live == PB__JOB_SPEC__LIVE__TERMINAL;

    for (size_t i = 0; i < guardian->tunnels.count; i++) {
        const tunnel_request_t *request = &guardian->tunnels.at[i];

        if (request->open && request->open->kind == PB__TUNNEL_OPEN__KIND__TASK &&
            request->asked.exec_id == guardian->preparation.exec_id &&
            has_terminal == (*request->open->terminal != '\0')) {
            *own = *request;
            guardian->tunnels.at[i] = guardian->tunnels.at[--guardian->tunnels.count];
            return true;
        }
    }
    return false;
}

bool tunnels_await_own(guardian_t *guardian, tunnel_request_t *own, fault_t *fault)
{
    struct pollfd orders = {.fd = guardian->frames.fd, .events = POLLIN};
    int64_t limit = clock_steady() + TUNNEL_SILENCE_LIMIT;

    while (cache_access_may_go_on(guardian, fault)) {
        int64_t left = limit - clock_steady();

        if (own_take(guardian, own))
            return tunnel_request_connect(own, &guardian->job.account, 1) ||
                   fault_set(fault, FAULT_FAILED, "the worker cannot connect the task's input: %m");
        if (left <= 0)
            return fault_set(fault, FAULT_FAILED,
                             "the task takes its input from the jm that submitted it, which has "
                             "gone: run that command again");
        poll(&orders, 1, (int)howmany(left, MILLISECOND));
    }
    return false;
}

void tunnels_end_own(tunnel_request_t *own, const outcome_t *outcome, const char *words)
{
    if (!own->open)
        return;
    if (outcome->reason <= PB__REASON__CRASHED)
        tunnel_request_answer(
            own, outcome->code + (outcome->reason == PB__REASON__CRASHED ? 128 : 0), NULL);
    else
        tunnel_request_answer(own, EXIT_FAILURE, words ?: "the task was stopped");
    tunnel_request_close(own);
}
