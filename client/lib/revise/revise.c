/* Gives jobs other limits and resources, and their files and environment as they are now. */
#include "client/lib/revise/changes.h"
#include "client/lib/revise/refresh.h"
#include "client/lib/submit/options.h"
#include "client/lib/submit/slurm_job.h"
#include "client/lib/submit/spec.h"

static bool changes_check(const jm_spec_t *changes, bool refreshes)
{
    if (changes->argv.count || changes->columns.count || changes->lists.count ||
        changes->has_job_data)
        return error_set(FAULT_INPUT, "a job's command and tasks cannot change: submit a new one");
    for (size_t i = 0; i < changes->choices.count; i++) {
        const char *name = changes->choices.at[i].option->name;
        change_t change = option_change(changes->choices.at[i].option);

        if (change == CHANGES_NEVER)
            return error_set(FAULT_INPUT, "--%s cannot change once a job is submitted", name);
        if (!refreshes && change == CHANGES_WITH_REFRESH)
            return error_set(FAULT_INPUT, "--%s goes with --refresh", name);
    }
    return true;
}

/* Without a refresh, what the job has is the start. */
static void variables_keep(revision_t *self)
{
    for (size_t i = 0; i < self->spec->n_env; i++)
        draft_keep_env(&self->draft, self->spec, i);
}

/* So that a later refresh keeps the variables that were set now. */
static void origin_extend(draft_t *draft)
{
    Pb__Origin *origin = draft->spec.origin;
    size_t count = origin->n_options + draft->origins.count;
    char **options = arena_alloc(&draft->arena, count * sizeof *options);

    for (size_t i = 0; i < count; i++)
        options[i] =
            i < origin->n_options ? origin->options[i] : draft->origins.at[i - origin->n_options];
    origin->options = options;
    origin->n_options = count;
}

static bool changes_apply(revision_t *self, const jm_spec_t *changes)
{
    draft_t *draft = &self->draft;

    if (changes->trial.attach.count && !self->spec->shipped)
        return error_set(FAULT_INPUT, "it runs in place, so it takes no --attach");
    for (size_t i = 0; i < changes->choices.count; i++)
        if (!option_apply(changes->choices.at[i].option, draft, changes->choices.at[i].value))
            return false;
    if (draft->options.at_most_once && draft->options.retries)
        return error_set(FAULT_INPUT, "--at-most-once and --retries contradict each other");
    if (draft->spec.batch)
        slurm_job_revise(changes, draft);
    return true;
}

static bool draft_revise(revision_t *self, const jm_spec_t *changes, bool refreshes)
{
    if (!refreshes)
        variables_keep(self);
    if ((refreshes && !refresh_begin(self)) || !changes_apply(self, changes) ||
        (refreshes && !refresh_finish(self)))
        return false;
    if (!refreshes && self->draft.spec.origin)
        origin_extend(&self->draft);
    if (refreshes || changes->trial.env.count)
        self->draft.spec.reuse = NULL; /* it describes the inputs as they were */
    draft_seal_env(&self->draft);
    return true;
}

static bool revision_send(revision_t *self)
{
    call_t call = {0};
    Pb__Control *control = CALL_BEGIN(&call, CONTROL);

    control->job = self->job.info->id;
    control->action = PB__CONTROL__ACTION__REVISE;
    control->spec = &self->draft.spec;
    control->options = &self->draft.options;

    bool sent = CALL_RUN(self->job.jm, &call, JOB);

    call_clear(&call);
    return sent;
}

/* One whose tasks have all succeeded stays as it ran. */
static bool job_revise(jm_t *jm, jm_job_t job, const jm_spec_t *changes, bool refreshes)
{
    revision_t self;
    bool revised = revision_open(&self, jm, job);

    if (revised && self.job.info->state != PB__JOB_INFO__STATE__FINISHED) {
        revised = (draft_revise(&self, changes, refreshes) ||
                   (!error_is(FAULT_INTERRUPTED) &&
                    error_prefix("cannot change job %ju", (uintmax_t)job))) &&
                  revision_send(&self);
        if (revised && refreshes && self.spec->function && self.spec->job_data)
            cluster_notice(jm,
                           "the functions of job %ju, and the code and data that went with them, "
                           "stay as they were submitted",
                           (uintmax_t)job);
    }
    return revision_close(&self) && revised;
}

/* The first job that has changed is enough, since the steps of a flow have much in common. */
static bool changes_tell(jm_t *jm, const jm_job_t *jobs, size_t count, bool refreshes)
{
    changes_t changes = {0};
    const char *text = NULL;
    size_t i = 0;

    while (i < count && !(text = changes_find(&changes, jm, jobs[i])) && !changes.gave_up)
        i++;
    if (text && refreshes)
        cluster_notice(jm, "job %ju gets what has changed: %s", (uintmax_t)jobs[i], text);
    else if (text)
        cluster_notice(jm,
                       "job %ju runs without what has changed since it was sent: %s. A retry with "
                       "--refresh takes that too",
                       (uintmax_t)jobs[i], text);
    changes_free(&changes);
    return !changes.gave_up;
}

jm_status_t jm_revise(jm_t *jm, const jm_job_t *jobs, size_t count, const jm_spec_t *changes,
                      unsigned flags)
{
    static const jm_spec_t none;
    bool refreshes = flags & JM_REFRESH;

    changes = changes ?: &none;
    if (!changes_check(changes, refreshes) || !cluster_wake(jm) ||
        !changes_tell(jm, jobs, count, refreshes))
        return error_status(false);
    for (size_t i = 0; i < count && (refreshes || changes->choices.count); i++)
        if (!job_revise(jm, jobs[i], changes, refreshes))
            return error_status(false);
    return JM_OK;
}
