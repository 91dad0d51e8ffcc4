#include "worker/guardian/entry.h"

#include "worker/host/signals.h"

#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

/* A scratch folder is entered before the account changes, since the way to it may be closed. But a
 * sandbox opens that way, and the guardian's descriptor would lead out of it. */
entry_step_t task_enter(const guardian_t *guardian, const workspace_t *workspace,
                        folder_moves_t *moves)
{
    const namespace_t *namespace = sandbox_namespace(&guardian->sandbox);
    bool by_descriptor = workspace->scratch && !guardian->sandbox.is_made;

    if (namespace && !namespace_enter(namespace))
        return STEP_PREPARE;
    if (moves)
        folder_moves_report(moves);
    if ((by_descriptor && fchdir(workspace->top) != 0) || !account_become(&guardian->job.account))
        return STEP_PREPARE;
    if (chdir(by_descriptor ? workspace->work : workspace->path) != 0)
        return workspace->scratch ? STEP_PREPARE : STEP_DIRECTORY;
    return STEP_EXEC;
}

void task_take_signals(void)
{
    prctl(PR_SET_PDEATHSIG, (long)SIGKILL);
    signals_unblock();
}
