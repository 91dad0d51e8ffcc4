#include "client/lib/flow/scripts.h"

#include "client/lib/connection/cluster.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/base/units.h"

#include <string.h>

/* That very program where the worker has it, and else the worker's own. */
#define FIND_JM "[ -x \"$0\" ] && exec \"$0\" \"$@\"; exec jm \"$@\""

/* A template keeps the last three as they were typed, and they change no job. */
const char *const SCRIPTS_FLAGS[] = {"decompose", "compute", "reduce", "commutative", "backlog",
                                     "param",     "quiet",   "json",   NULL};

static bool backlog_read(jm_flags_t flags, uint32_t *backlog)
{
    const char *text = flags_get(flags, "backlog");
    uint64_t count = 0;

    if (text && !units_parse_count(text, 1, JOB_TASKS_LIMIT, &count, error_fault()))
        return error_prefix("--backlog");
    *backlog = (uint32_t)count;
    return true;
}

bool scripts_check(const jm_t *jm, jm_flags_t flags)
{
    const char *compute = flags_get(flags, "compute") ?: "";
    uint32_t backlog;

    for (const char *const *stage = WORDS("decompose", "compute", "reduce"); *stage; stage++)
        if (!*(flags_get(flags, *stage) ?: ""))
            return usage_refuse("--%s SCRIPT is missing", *stage);
    if (!strstr(compute, "{}") && !strstr(compute, "JM_ITEM"))
        cluster_notice(jm, "--compute has no {}, so a task gets its piece only as $JM_ITEM");
    return backlog_read(flags, &backlog);
}

bool scripts_options_set(jm_flags_t flags, jm_spec_t *spec)
{
    return flags_apply(flags, SCRIPTS_FLAGS, spec);
}

bool scripts_submit(jm_t *jm, const jm_scripts_t *scripts, jm_dcr_jobs_t *jobs)
{
    jm_flags_t flags = scripts->flags;
    jm_spec_t *spec = jm_spec_new();
    arena_t arena = {0};
    jm_dcr_t dcr = {
        .command = WORDS("/bin/sh", "-c", FIND_JM, scripts->program ?: "jm", "dcr", "--stage",
                         arena_format(&arena, "--decompose=%s", flags_get(flags, "decompose")),
                         arena_format(&arena, "--reduce=%s", flags_get(flags, "reduce"))),
        .commutative = flags_get(flags, "commutative"),
    };
    bool submitted = backlog_read(flags, &dcr.backlog) && scripts_options_set(flags, spec) &&
                     jm_spec_set(spec, "shell", NULL) == JM_OK &&
                     jm_spec_command(spec, WORDS(flags_get(flags, "compute"))) == JM_OK &&
                     jm_dcr_submit(jm, spec, &dcr, jobs) == JM_OK;

    jm_spec_free(spec);
    arena_clear(&arena);
    return submitted;
}

jm_status_t jm_dcr_submit_scripts(jm_t *jm, const jm_scripts_t *scripts, jm_dcr_jobs_t *jobs)
{
    *jobs = (jm_dcr_jobs_t){0};
    return error_status(scripts_check(jm, scripts->flags) && scripts_submit(jm, scripts, jobs));
}
