#include "client/cli/tunnels/live_job.h"

#include "client/cli/commands/follow.h"
#include "client/cli/output/job_summary.h"
#include "client/cli/tunnels/terminal.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define VERDICT_WAIT 5.0

int live_job_attach(invocation_t *invocation, jm_job_t job, bool fetches_files)
{
    jm_t *jm = invocation->jm;
    jm_tunnel_t tunnel = terminal_tunnel(job, 1, true);
    int exit_status = 0;
    jm_status_t status = jm_attach(jm, &tunnel, &exit_status);

    terminal_restore();

    follow_t follow = {.invocation = invocation, .jobs = &job, .count = status == JM_OK};

    if (status == JM_INTERRUPTED || status == JM_REFUSED) {
        const char *why = arena_string(&invocation->arena, jm_error());

        console_forget_interrupt();
        jm_control(jm, job, JM_CANCEL, NULL);
        console_fail(JM_FAILED, "%s, so job %" PRIu64 " is cancelled", why, job);
    }
    if (status == JM_FAILED)
        console_say("%s", jm_error());
    if (fetches_files)
        follow_job(&follow, job);
    else if (status != JM_OK && jm_wait(jm, job, VERDICT_WAIT, &follow.now) == JM_OK)
        job_summary_verdict(jm, job, &follow.now);
    return status == JM_OK ? exit_status : JM_FAILED;
}

/* Ctrl-C is the parent's, which cancels the job. */
static _Noreturn void input_pass(jm_t *jm, jm_job_t job)
{
    jm_tunnel_t tunnel = terminal_tunnel(job, 1, false);
    int exit_status;

    signal(SIGINT, SIG_IGN);
    prctl(PR_SET_PDEATHSIG, (long)SIGTERM);
    jm_set_hooks(jm, &(jm_hooks_t){.interrupted = CONSOLE_HOOKS.interrupted});

    jm_status_t status = jm_attach(jm, &tunnel, &exit_status);

    /* Whatever else goes wrong shows in the job. */
    if (status == JM_REFUSED ||
        (status != JM_OK && strcmp(jm_error_cause(), "unreadable-input") == 0))
        console_say("%s", jm_error());
    jm_disconnect(jm);
    _exit(EXIT_SUCCESS);
}

pid_t live_job_start_input(invocation_t *invocation, jm_job_t job)
{
    pid_t process = fork();

    if (process == 0)
        input_pass(invocation->jm, job);
    if (process < 0)
        console_fail(JM_FAILED, "cannot start a process to pass the input on: %m");
    return process;
}

void live_job_stop_input(pid_t process)
{
    kill(process, SIGTERM);
    waitpid(process, NULL, 0);
}
