#include "client/lib/revise/refresh.h"

#include "client/lib/attach/pack.h"
#include "client/lib/revise/code.h"
#include "client/lib/submit/environment.h"
#include "client/lib/submit/named.h"
#include "client/lib/submit/options.h"
#include "client/lib/submit/origin.h"
#include "client/lib/submit/ship.h"
#include "common/files/file_path.h"
#include "common/task/task_values.h"

#include <string.h>

/* They tell a script with #SBATCH lines about its job, and came from no environment. */
static void slurm_variables_keep(revision_t *self)
{
    const Pb__JobSpec *spec = self->spec;

    for (size_t i = 0; spec->batch && i < spec->n_env; i++)
        if (strncmp(spec->env[i], "SLURM_", strlen("SLURM_")) == 0)
            draft_keep_env(&self->draft, spec, i);
}

/* What an admin sent would be stored as the admin's, where the job's tasks cannot get it. */
static bool owner_check(revision_t *self)
{
    const char *owner = self->job.info->user;
    call_t call = {0};

    CALL_BEGIN(&call, LIST_WORKERS);

    const Pb__Cluster *cluster = CALL_RUN(self->job.jm, &call, CLUSTER);
    bool is_own = cluster && (strcmp(cluster->user, owner) == 0 ||
                              error_set(FAULT_INPUT, "only its owner, %s, can refresh it", owner));

    call_clear(&call);
    return is_own;
}

/* An --env that a later one replaces is left out, since its variable need not be set any more. */
static bool origin_recall(revision_t *self, const texts_t *later)
{
    const Pb__Origin *origin = self->spec->origin;

    for (size_t i = 0; i < origin->n_options; i++) {
        const char *entry = origin_value(origin->options[i], "env");
        char *value = arena_string(&self->draft.arena, origin->options[i]);
        const jm_option_t *option = option_find(strsep(&value, "="));

        if (entry &&
            (origin_sets_variable(origin->options + i + 1, origin->n_options - i - 1, entry) ||
             origin_sets_variable(later->at, later->count, entry)))
            continue;
        if (!option || !option_apply(option, &self->draft, value))
            return false;
    }
    return true;
}

bool refresh_begin(revision_t *self, const jm_spec_t *changes)
{
    draft_t *draft = &self->draft;

    if (!self->spec->origin)
        return error_set(FAULT_INPUT, "an older jm submitted it, and did not note where its files "
                                      "came from: submit it again");
    if (!owner_check(self) || !revision_enter(self))
        return false;
    for (char **entry = environment_for_job(&draft->arena); *entry; entry++)
        draft_set_env(draft, *entry);
    slurm_variables_keep(self);
    return origin_recall(self, &changes->trial.origins);
}

/* Its tasks' values may name files. */
static bool rows_read(revision_t *self, spool_t *rows)
{
    uint32_t total = self->spec->n_columns && !self->spec->function ? self->job.info->total : 0;
    bool read = true;

    for (uint32_t task = 1; read && task <= total; task++) {
        arena_t arena = {0};
        jm_bytes_t item;

        read =
            items_get(&self->job, task, total, &item) &&
            spool_add(rows, task_values_get(&arena, self->spec, task, item.data, item.size).values,
                      self->spec->n_columns);
        arena_clear(&arena);
    }
    return read;
}

static bool is_among(jm_job_t job, const uint64_t *jobs, size_t count)
{
    while (count > 0 && jobs[count - 1] != job)
        count--;
    return count > 0;
}

static bool is_own_or_upstream(const Pb__JobInfo *info, jm_job_t job)
{
    const Pb__JobOptions *options = info->options;

    return job == info->id || is_among(job, options->after, options->n_after) ||
           is_among(job, options->after_each, options->n_after_each) ||
           is_among(job, options->after_end, options->n_after_end);
}

/* A task that found its own half-written result among its inputs might take it for done. */
static void results_leave_out(revision_t *self, gather_t *gather, const char *top)
{
    gathered_t *next;

    for (gathered_t *item = gather_next(gather, NULL); item; item = next) {
        next = gather_next(gather, item);
        if (item->entry.kind == PB__FILE_ENTRY__KIND__FILE && !revision_entry(self, top, item) &&
            is_own_or_upstream(self->job.info, jm_result_job(item->source)))
            gather_remove(gather, item);
    }
}

/* The results that the job has already name some of their files from the top. */
static bool top_keep(gather_t *gather, const char *top)
{
    gather->top = top;
    for (gathered_t *item = NULL; (item = gather_next(gather, item));)
        if (item->source && !file_path_within(top, item->entry.path))
            return error_set(FAULT_INPUT,
                             "'%s' lies further up than any of its files did: submit it again",
                             item->source);
    return true;
}

static bool files_send(revision_t *self)
{
    draft_t *draft = &self->draft;
    const Pb__JobInfo *info = self->job.info;
    bool has_results = info->succeeded || !info->ended;
    const char *top = revision_top(self);
    spool_t rows = {0};
    gather_t gather;

    gather_init(&gather, self->job.jm, draft->spec.directory);

    bool sent = rows_read(self, &rows) && gather_attachments(&gather, draft) &&
                named_gather(&gather, &draft->spec, &rows);

    if (sent)
        results_leave_out(self, &gather, top);
    draft->spec.manifest = (ProtobufCBinaryData){0};
    sent = sent && (!has_results || top_keep(&gather, top)) &&
           ((gather.count == 0 && !self->spec->manifest.len) || pack_send(&gather, draft));
    if (has_results)
        draft->spec.origin->first_manifest = self->spec->origin->first_manifest.len
                                                 ? self->spec->origin->first_manifest
                                                 : self->spec->manifest;
    gather_free(&gather);
    spool_free(&rows);
    return sent;
}

bool refresh_finish(revision_t *self)
{
    draft_t *draft = &self->draft;
    Pb__JobSpec *spec = &draft->spec;

    if (*self->spec->origin->program)
        spec->argv[0] = self->spec->origin->program;
    spec->software = NULL;
    spec->image = NULL;
    spec->process = environment_settings(&draft->arena);
    draft->options.largest_blob = (ProtobufCBinaryData){0};
    if (draft->options.needs)
        draft->options.needs->architecture = "";
    return ship_take_directory(draft) && ship_environment(self->job.jm, draft) &&
           code_renew(self) && (!spec->shipped || files_send(self));
}
