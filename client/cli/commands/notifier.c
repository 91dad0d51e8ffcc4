#include "client/cli/commands/notifier.h"
#include "common/base/text.h"

#include <string.h>

/* It runs where the job does, with the same files and variables. */
static const char *const SHARED[] = {"attach", "exclude",     "scratch",  "in-place", "path", "env",
                                     "on",     "environment", "software", "image",    NULL};

jm_spec_t *notifier_read(const invocation_t *invocation)
{
    const char *script = invocation_flag(invocation, "notify");

    if (!script)
        return NULL;
    if (!script[0])
        invocation_refuse(invocation, "--notify needs a command");

    jm_spec_t *spec = jm_spec_new();

    must(jm_spec_command(spec, WORDS("sh", "-c", script)));
    jm_spec_slotless(spec);
    must(jm_spec_set(spec, "hold", "false"));
    for (const given_flag_t *given = invocation->flags.at;
         given < invocation->flags.at + invocation->flags.count; given++)
        if (text_is_among(given->flag->name, SHARED))
            must(jm_spec_set(spec, given->flag->name, *given->value ? given->value : NULL));
    return spec;
}

void notifier_submit(invocation_t *invocation, jm_spec_t *spec, jm_job_t job)
{
    const char *id = arena_format(&invocation->arena, "%" PRIu64, job);
    jm_job_t notifier;

    must(jm_spec_set(spec, "after-end", id));
    must(jm_spec_set(spec, "name", arena_format(&invocation->arena, JM_NOTIFIER_PREFIX "%s", id)));
    must(jm_spec_set(spec, "env", arena_format(&invocation->arena, "JM_ENDED_JOB=%s", id)));

    jm_status_t status = jm_submit(invocation->jm, spec, &notifier);

    jm_spec_free(spec);
    if (status != JM_OK)
        console_fail(status, "job %s is submitted, but nothing will tell of its end: %s", id,
                     jm_error());
}
