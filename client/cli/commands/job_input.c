#include "client/cli/commands/job_input.h"

#include <stdio.h>
#include <string.h>

jm_flags_t job_input_flags(invocation_t *invocation, const char *const *left_out)
{
    jm_flag_t *flags = arena_alloc(&invocation->arena, invocation->flags.count * sizeof *flags);
    size_t count = 0;

    for (size_t i = 0; i < invocation->flags.count; i++) {
        const given_flag_t *given = &invocation->flags.at[i];

        if (!text_is_among(given->flag->name, left_out))
            flags[count++] = (jm_flag_t){given->flag->name, given->value};
    }
    return (jm_flags_t){flags, count};
}

jm_command_line_t job_input_line(invocation_t *invocation)
{
    return (jm_command_line_t){
        job_input_flags(invocation, WORDS("profile", "quiet", "notify", "stdin")),
        (const char *const *)invocation->operands.at, invocation->operands.count};
}

void job_input_must(const command_t *command, jm_status_t status)
{
    if (status != JM_OK && strcmp(jm_error_cause(), "usage") == 0)
        invocation_refuse(&(invocation_t){.command = command}, "%s", jm_error());
    must(status);
}

static bool command_print(void *unused, const char *text)
{
    (void)unused;
    console_print_command(text);
    return !ferror(stdout);
}

static void show_finish(jm_status_t status)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        console_fail(JM_FAILED, "cannot write the commands: %m");
    must(status);
}

void job_input_show(invocation_t *invocation, const jm_spec_t *spec)
{
    show_finish(jm_dry_run(invocation_connect(invocation, 0), spec, command_print, NULL));
}

static void step_begin(void *unused, const jm_step_t *step)
{
    (void)unused;
    fflush(stdout);
    console_set_context(step->name);
}

void job_input_show_flow(invocation_t *invocation, jm_flow_t *flow)
{
    show_finish(
        jm_flow_dry_run(invocation_connect(invocation, 0), flow, step_begin, command_print, NULL));
    console_set_context(NULL);
}

void job_input_revise(invocation_t *invocation, const jm_job_t *jobs, size_t count)
{
    jm_spec_t *changes = jm_spec_new();
    jm_status_t status = JM_OK;

    for (size_t i = 0; status == JM_OK && i < invocation->flags.count; i++)
        if (invocation->flags.at[i].is_job_option)
            status = jm_spec_set(changes, invocation->flags.at[i].flag->name,
                                 invocation->flags.at[i].value);
    if (status == JM_OK)
        status = jm_revise(invocation->jm, jobs, count, changes,
                           invocation_flag(invocation, "refresh") ? JM_REFRESH : 0);
    jm_spec_free(changes);
    must(status);
}
