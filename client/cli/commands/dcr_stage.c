/* Joins the user's decompose or reduce script to the cluster, through a pipe. */
#include "client/cli/commands/dcr.h"
#include "common/base/text.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static FILE *script_start(const char *script, const char *mode)
{
    FILE *pipe = popen(script, mode); // NOLINT(cert-env33-c): it is the user's own script

    if (!pipe)
        console_fail(JM_FAILED, "cannot start /bin/sh: %m");
    return pipe;
}

/* The script must not see its pipe close, or it would give an answer for part of the work. A task
 * leads its own process group. */
static void script_must(jm_status_t status)
{
    if (status == JM_OK)
        return;
    signal(SIGTERM, SIG_IGN);
    kill(-getpid(), SIGTERM);
    console_fail(JM_FAILED, "%s", jm_error());
}

static int script_finish(FILE *pipe)
{
    int status = pclose(pipe);

    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static void line_add(jm_pieces_t *pieces, const char *line, size_t size)
{
    size_t start = (size_t)(text_after_bom(line) - line);

    while (size > start && (line[size - 1] == '\n' || line[size - 1] == '\r'))
        size--;
    if (size > start)
        script_must(jm_pieces_add(pieces, line + start, size - start));
}

static int decompose(const char *script)
{
    jm_pieces_t *pieces;
    char *line = NULL;
    size_t room = 0;
    ssize_t size;

    must(jm_pieces_open(&pieces));

    FILE *pipe = script_start(script, "re");

    while ((size = getline(&line, &room, pipe)) > 0 && line[size - 1] == '\n')
        line_add(pieces, line, (size_t)size);

    int status = script_finish(pipe);

    /* A script that failed may have left half a line. */
    if (status == 0 && size > 0)
        line_add(pieces, line, (size_t)size);
    if (status == 0)
        script_must(jm_pieces_finish(pieces));
    jm_pieces_close(pieces);
    free(line);
    return status;
}

/* A script may stop reading once it has its answer. */
static int reduce(const char *script)
{
    jm_results_t *results;
    const jm_bytes_t *result;

    must(jm_results_open(&results));

    FILE *pipe = script_start(script, "we");

    signal(SIGPIPE, SIG_IGN);
    do {
        script_must(jm_results_next(results, JM_FOREVER, &result));
    } while (result && (result->size == 0 ||
                        (fwrite(result->data, result->size, 1, pipe) == 1 && fflush(pipe) == 0)));
    jm_results_close(results);
    return script_finish(pipe);
}

int dcr_stage_run(const invocation_t *invocation)
{
    bool decomposes = jm_dcr_stage() == JM_DCR_DECOMPOSE;
    const char *script = invocation_flag(invocation, decomposes ? "decompose" : "reduce");

    if (!script || jm_dcr_stage() == JM_DCR_COMPUTE)
        invocation_refuse(invocation, "--stage is only for the tasks that 'jm dcr' makes");
    return (decomposes ? decompose : reduce)(script);
}
