/* What a submit would do. Only for a job with --reuse does that take the manager. */
#include "client/lib/submit/dry_run.h"

#include "client/lib/connection/cluster.h"
#include "client/lib/submit/preview.h"
#include "client/lib/submit/ship.h"
#include "client/lib/submit/submit.h"
#include "client/lib/submit/task_count.h"
#include "common/base/text.h"
#include "common/task/task_command.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    jm_t *jm;
    const draft_t *draft;
    uint32_t task;
    dry_run_t *run;
    ranges_t *reused;
} printer_t;

static bool task_print(void *context, jm_bytes_t item)
{
    printer_t *self = context;
    const Pb__JobSpec *spec = &self->draft->spec;
    arena_t arena = {0};
    placeholders_t placeholders =
        placeholders_of_task(&arena, spec, ++self->task, item.data, item.size);
    bool printed =
        ranges_contain(self->reused, self->task) ||
        self->run->command(self->run->context, task_command_text(&arena, spec, &placeholders)) ||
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

static bool reuse_tell(const printer_t *printer, const jm_spec_t *spec, draft_t *draft)
{
    jm_t *jm = printer->jm;

    if (draft->options.reuse && !draft->options.preview)
        cluster_notice(jm, "what it can reuse depends on a step that does not reuse");
    if (draft->options.preview &&
        !preview_run(jm, spec, draft, &printer->run->preview, printer->reused))
        return false;

    uint64_t count = ranges_size(printer->reused);

    if (count)
        cluster_notice(jm, "would take the earlier results of %ju task%s", (uintmax_t)count,
                       plural(count));
    return true;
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
    draft->options.preview = draft->options.reuse && !printer.run->follows_a_run;
    if ((draft->options.preview && !submit_find_upstream(jm, draft)) ||
        !spec_task_count(spec, draft, &count) || !ship_prepare(jm, spec, draft) ||
        !submit_size_check(draft))
        return false;
    if (draft->spec.shipped)
        results_tell(jm, draft);
    variables_tell(jm, draft);
    count = MAX(count, draft->options.together_min);
    if (!reuse_tell(&printer, spec, draft))
        return false;

    uint32_t runs = count - (uint32_t)ranges_size(printer.reused);

    cluster_notice(jm, "would run %u task%s %s; nothing is submitted", runs, plural(runs),
                   draft->spec.shipped ? "in scratch folders" : "in place, so no file travels");
    if (!spool_each(&spec->rows, task_print, &printer))
        return false;
    while (printer.task < count)
        if (!task_print(&printer, (jm_bytes_t){0}))
            return false;
    return true;
}

bool dry_run_show(jm_t *jm, const jm_spec_t *spec, dry_run_t *run)
{
    ranges_t reused = {0};
    draft_t draft;

    draft_init(&draft);

    bool shown = draft_show((printer_t){jm, &draft, 0, run, &reused}, spec, &draft);

    draft_free(&draft);
    free(reused.at);
    return shown;
}

/* If this fails, the job goes with its program. */
void dry_run_finish(jm_t *jm, const dry_run_t *run)
{
    error_state_t before = *error_state();

    if (run->preview)
        jm_control(jm, run->preview, JM_DESTROY, NULL);
    *error_state() = before;
}

jm_status_t jm_dry_run(jm_t *jm, const jm_spec_t *spec,
                       bool (*command)(void *context, const char *text), void *context)
{
    dry_run_t run = {command, context, false, 0};
    bool shown = dry_run_show(jm, spec, &run);

    dry_run_finish(jm, &run);
    return error_status(shown);
}
