#include "client/cli/notifier.h"

#include <string.h>

/* It runs where the job does, with the same files and variables. */
static bool is_shared(const char *option)
{
    for (const char *const *name = WORDS("attach", "scratch", "in-place", "path", "env", "on");
         *name; name++)
        if (strcmp(*name, option) == 0)
            return true;
    return false;
}

jm_spec_t *notifier_read(const call_t *call)
{
    /* A profile's defaults are meant for real work. */
    static const char *const PLAIN[][2] = {
        {"hold", "false"}, {"cpus", "1"}, {"memory", "0"}, {"gpus", "0"}, {"gpu-memory", "0"}};
    const char *script = call_flag(call, "notify");

    if (!script)
        return NULL;
    if (!script[0])
        call_refuse(call, "--notify needs a command");

    jm_spec_t *spec = jm_spec_new();

    must(jm_spec_command(spec, WORDS("sh", "-c", script)));
    jm_spec_slotless(spec);
    for (size_t i = 0; i < COUNT_OF(PLAIN); i++)
        must(jm_spec_set(spec, PLAIN[i][0], PLAIN[i][1]));
    for (const given_flag_t *given = call->flags.at; given < call->flags.at + call->flags.count;
         given++)
        if (is_shared(given->flag->name))
            must(jm_spec_set(spec, given->flag->name, *given->value ? given->value : NULL));
    return spec;
}

void notifier_submit(call_t *call, jm_spec_t *spec, jm_job_t job)
{
    const char *id = arena_format(&call->arena, "%" PRIu64, job);
    jm_job_t notifier;

    must(jm_spec_set(spec, "after-end", id));
    must(jm_spec_set(spec, "name", arena_format(&call->arena, JM_NOTIFIER_PREFIX "%s", id)));
    must(jm_spec_set(spec, "env", arena_format(&call->arena, "JM_ENDED_JOB=%s", id)));

    jm_status_t status = jm_submit(call->jm, spec, &notifier);

    jm_spec_free(spec);
    if (status != JM_OK)
        console_fail(status, "job %s is submitted, but nothing will tell of its end: %s", id,
                     jm_error());
}
