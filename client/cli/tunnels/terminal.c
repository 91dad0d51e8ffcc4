#include "client/cli/tunnels/terminal.h"

#include <signal.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>

static struct termios before;
static bool is_raw;

bool terminal_is_present(void)
{
    return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
}

static void raw_mode_enter(void *context)
{
    (void)context;
    if (tcgetattr(STDIN_FILENO, &before) != 0)
        return;

    struct termios raw = before;

    cfmakeraw(&raw);
    is_raw = tcsetattr(STDIN_FILENO, TCSADRAIN, &raw) == 0;
}

void terminal_restore(void)
{
    if (is_raw)
        tcsetattr(STDIN_FILENO, TCSADRAIN, &before);
    is_raw = false;
}

jm_tunnel_t terminal_tunnel(jm_job_t job, uint32_t task, bool with_terminal)
{
    console_catch_interrupts();
    console_catch_hangup();
    signal(SIGPIPE, SIG_IGN);
    return (jm_tunnel_t){job,
                         task,
                         STDIN_FILENO,
                         STDOUT_FILENO,
                         STDERR_FILENO,
                         .terminal = with_terminal ? getenv("TERM") ?: "" : NULL,
                         .on_ready = with_terminal ? raw_mode_enter : NULL};
}
