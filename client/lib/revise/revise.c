/* Gives jobs other limits and resources, and their files and environment as they are now. */
#include "client/lib/revise/changes.h"
#include "client/lib/revise/refresh.h"
#include "client/lib/submit/options.h"
#include "client/lib/submit/origin.h"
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
    if ((refreshes && !refresh_begin(self, changes)) || !changes_apply(self, changes) ||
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
            cluster_notice(jm, "in job %ju, %s stay as they were submitted", (uintmax_t)job,
                           self.spec->origin->code
                               ? "the arguments, and the values that its program computed,"
                               : "the functions, and the code and data that went with them,");
    }
    return revision_close(&self) && revised;
}

static void changes_tell(const jm_t *jm, jm_job_t job, const char *text, bool refreshed)
{
    if (refreshed)
        cluster_notice(jm, "job %ju gets what has changed: %s", (uintmax_t)job, text);
    else
        cluster_notice(jm,
                       "job %ju runs without what has changed since it was sent: %s. A retry with "
                       "--refresh takes that too",
                       (uintmax_t)job, text);
}

jm_status_t jm_revise(jm_t *jm, const jm_job_t *jobs, size_t count, const jm_spec_t *changes,
                      unsigned flags)
{
    static const jm_spec_t none;
    bool refreshes = flags & JM_REFRESH;
    changes_t found = {0};
    const char *text = NULL;
    size_t changed = 0;

    changes = changes ?: &none;
    if (!changes_check(changes, refreshes) || !cluster_wake(jm))
        return error_status(false);

    /* The first job that has changed is enough, since the steps of a flow have much in common. */
    while (changed < count && !(text = changes_find(&found, jm, jobs[changed])) && !found.gave_up)
        changed++;

    bool revised = !found.gave_up;

    for (size_t i = 0; revised && i < count && (refreshes || changes->choices.count); i++)
        revised = job_revise(jm, jobs[i], changes, refreshes);
    if (revised && text)
        changes_tell(jm, jobs[changed], text, refreshes);
    changes_free(&found);
    return error_status(revised);
}
