/* What a submit would do, without a manager. */
#include "client/lib/connection/cluster.h"
#include "client/lib/submit/ship.h"
#include "client/lib/submit/submit.h"
#include "client/lib/submit/task_count.h"
#include "common/task/task_command.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    jm_t *jm;
    const draft_t *draft;
    uint32_t task;
    bool (*command)(void *context, const char *text);
    void *context;
} printer_t;

static bool task_print(void *context, jm_bytes_t item)
{
    printer_t *self = context;
    const Pb__JobSpec *spec = &self->draft->spec;
    arena_t arena = {0};
    placeholders_t placeholders =
        placeholders_of_task(&arena, spec, ++self->task, item.data, item.size);
    bool printed = self->command(self->context, task_command_text(&arena, spec, &placeholders)) ||
                   error_set(FAULT_INTERRUPTED, "interrupted");

    arena_clear(&arena);
    return printed && (self->task % 1024 != 0 || cluster_go_on(self->jm));
}

/* Only names, since the values may be secrets. */
static void variables_tell(const jm_t *jm, const draft_t *draft)
{
    bytes_t names = {0};

    for (size_t i = 0; i < draft->env.count; i++)
        bytes_format(&names, " %.*s", (int)strcspn(draft->env.at[i], "="), draft->env.at[i]);
    if (names.count)
        cluster_notice(jm, "would pass the variables%s", (char *)names.at);
    free(names.at);
}

static void results_tell(const jm_t *jm, const draft_t *draft)
{
    for (size_t i = 0; i < draft->results.count; i++)
        cluster_notice(jm, "would choose result files by '%s'", draft->results.at[i]);
    for (size_t i = 0; i < draft->checkpoint.count; i++)
        cluster_notice(jm, "would save '%s' as a checkpoint", draft->checkpoint.at[i]);
    if (draft->options.temporary)
        cluster_notice(jm, "would give result files only to dependent tasks");
}

static bool draft_show(printer_t printer, const jm_spec_t *spec, draft_t *draft)
{
    jm_t *jm = printer.jm;
    uint32_t count;

    if (spec->function)
        return error_set(FAULT_INPUT, "a job of functions has no commands to show");
    if (!submit_draft(jm, spec, draft))
        return false;
    draft->dry_run = true;
    if (!spec_task_count(spec, draft, &count) || !ship_prepare(jm, spec, draft) ||
        !submit_size_check(draft))
        return false;
    if (draft->spec.shipped)
        results_tell(jm, draft);
    variables_tell(jm, draft);
    count = MAX(count, draft->options.together_min);
    cluster_notice(jm, "would run %u task%s %s; nothing is submitted", count, count == 1 ? "" : "s",
                   draft->spec.shipped ? "in scratch folders" : "in place, so no file travels");
    if (!spool_each(&spec->rows, task_print, &printer))
        return false;
    while (printer.task < count)
        if (!task_print(&printer, (jm_bytes_t){0}))
            return false;
    return true;
}

jm_status_t jm_dry_run(jm_t *jm, const jm_spec_t *spec,
                       bool (*command)(void *context, const char *text), void *context)
{
    draft_t draft;

    draft_init(&draft);

    bool shown =
        draft_show((printer_t){jm, &draft, .command = command, .context = context}, spec, &draft);

    draft_free(&draft);
    return error_status(shown);
}
