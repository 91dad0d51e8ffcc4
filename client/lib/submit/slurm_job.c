#include "client/lib/submit/slurm_job.h"

#include "client/lib/connection/error.h"
#include "client/lib/connection/home.h"
#include "client/lib/submit/needs.h"
#include "client/lib/submit/options.h"
#include "client/lib/submit/sbatch.h"
#include "client/lib/submit/task_count.h"
#include "common/files/file_path.h"
#include "common/task/slurm_task.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const jm_spec_t *spec;
    draft_t *draft;
    const char *path;
    sbatch_t asked;
} job_t;

static bool is_chosen(const job_t *self, const char *option)
{
    for (size_t i = 0; i < self->spec->choices.count; i++)
        if (strcmp(self->spec->choices.at[i].option->name, option) == 0)
            return true;
    return false;
}

/* 0 is what no line asked for. */
static bool option_offer(job_t *self, const char *option, uint64_t number, const char *unit)
{
    return number == 0 || is_chosen(self, option) ||
           option_apply(option_find(option), self->draft,
                        arena_format(&self->draft->arena, "%" PRIu64 "%s", number, unit)) ||
           error_prefix("the #SBATCH lines of %s", self->path);
}

/* One that --env gives stays. */
static void variable_offer(job_t *self, const char *name, const char *value, bool is_template)
{
    char *entry = arena_format(&self->draft->arena, "%s=%s", name, value);

    if (!draft_find_env(&self->spec->trial, entry))
        (is_template ? draft_set_env_template : draft_set_env)(self->draft, entry);
}

static void number_offer(job_t *self, const char *name, int64_t number)
{
    variable_offer(self, name, arena_format(&self->draft->arena, "%" PRId64, number), false);
}

static uint64_t ntasks_of(const sbatch_t *asked)
{
    return asked->ntasks ?: asked->ntasks_per_node;
}

/* The script runs once, with what all of Slurm's tasks would have had. */
static bool needs_apply(job_t *self)
{
    const sbatch_t *asked = &self->asked;
    const Pb__Needs *needs = needs_of(self->draft);
    uint64_t ntasks = MAX(ntasks_of(asked), 1);

    if (!option_offer(self, "gpus", asked->gpus ?: asked->gpus_per_task * ntasks, ""))
        return false;

    uint64_t gpus = howmany(needs->gpu_shares, GPU_SHARES);
    uint64_t cpus = asked->cpus_per_task * ntasks ?: asked->cpus_per_gpu * gpus;

    return option_offer(self, "cpus", cpus ?: ntasks_of(asked), "") &&
           option_offer(self, "memory",
                        asked->memory + asked->memory_per_cpu * MAX(needs->cpus, 1) +
                            asked->memory_per_gpu * gpus,
                        "M");
}

static void needs_tell(job_t *self)
{
    const sbatch_t *asked = &self->asked;
    const Pb__Needs *needs = needs_of(self->draft);
    int64_t cpus = MAX(needs->cpus, 1), ntasks = (int64_t)ntasks_of(asked);

    number_offer(self, "SLURM_JOB_NUM_NODES", 1);
    number_offer(self, "SLURM_NNODES", 1);
    number_offer(self, "SLURM_CPUS_ON_NODE", cpus);
    number_offer(self, "SLURM_JOB_CPUS_PER_NODE", cpus);
    if (ntasks) {
        number_offer(self, "SLURM_NTASKS", ntasks);
        number_offer(self, "SLURM_NPROCS", ntasks);
    }
    if (asked->ntasks_per_node)
        number_offer(self, "SLURM_NTASKS_PER_NODE", ntasks);
    if (asked->cpus_per_task || is_chosen(self, "cpus"))
        number_offer(self, "SLURM_CPUS_PER_TASK", MAX(cpus / MAX(ntasks, 1), 1));
    if (asked->memory_per_cpu && !is_chosen(self, "memory"))
        number_offer(self, "SLURM_MEM_PER_CPU", (int64_t)asked->memory_per_cpu);
    else if (needs->memory)
        number_offer(self, "SLURM_MEM_PER_NODE", (int64_t)(needs->memory / MIB));
    if (needs->gpu_shares) {
        number_offer(self, "SLURM_GPUS", howmany(needs->gpu_shares, GPU_SHARES));
        number_offer(self, "SLURM_GPUS_ON_NODE", howmany(needs->gpu_shares, GPU_SHARES));
    }
}

static bool array_apply(job_t *self)
{
    const draft_t *own = &self->spec->trial;

    if (!self->asked.array || is_chosen(self, "array"))
        return true;
    if (!own->axes.count && !self->spec->columns.count)
        return option_add_axis(self->draft, self->asked.array) &&
               option_offer(self, "max-workers", self->asked.array_limit, "");
    draft_notice(self->draft,
                 "the --array of %s is not used, since the job has its own list of tasks: "
                 "$" SLURM_INDEX_VARIABLE " is a task's number",
                 self->path);
    return true;
}

/* Tasks that come from a list are an array of their numbers. */
static bool array_tell(job_t *self)
{
    const draft_t *draft = self->draft;
    const Pb__Axis *axis = draft->axes.count == 1 ? draft->axes.at[0] : NULL;
    bool has_indexes = axis && !*axis->name && axis->n_numbers;
    uint32_t count;

    if (!draft->axes.count && !self->spec->columns.count)
        return true;
    if (!spec_task_count(self->spec, self->draft, &count))
        return false;

    int64_t least = has_indexes ? INT64_MAX : 1, most = has_indexes ? INT64_MIN : count;

    for (size_t i = 0; has_indexes && i < axis->n_numbers; i++) {
        const Pb__NumberRun *run = axis->numbers[i];

        least = MIN(least, run->first);
        most = MAX(most, run->first + run->step * (run->count - 1));
    }
    variable_offer(self, SLURM_INDEX_VARIABLE, has_indexes ? "{}" : "{#}", true);
    number_offer(self, "SLURM_ARRAY_TASK_COUNT", count);
    number_offer(self, "SLURM_ARRAY_TASK_MIN", least);
    number_offer(self, "SLURM_ARRAY_TASK_MAX", most);
    number_offer(self, "SLURM_ARRAY_TASK_STEP",
                 has_indexes && axis->n_numbers == 1 ? axis->numbers[0]->step : 1);
    return true;
}

/* Relative where it can be, so that a shipped task's file comes home. */
static char *file_pattern(arena_t *arena, char *pattern)
{
    char *here = getcwd(NULL, 0);
    const char *inside =
        here && pattern && *pattern == '/' ? file_path_within(here + 1, pattern + 1) : NULL;

    free(here);
    return inside && *inside ? arena_string(arena, inside) : pattern ?: "";
}

static void name_and_files_apply(job_t *self)
{
    draft_t *draft = self->draft;
    Pb__BatchScript *batch = draft->spec.batch = WIRE_NEW(&draft->arena, batch_script);

    batch->name = is_chosen(self, "name")
                      ? draft->options.name
                      : self->asked.name ?: arena_string(&draft->arena, basename(self->path));
    if (!option_apply(option_find("name"), draft, batch->name) && self->asked.name)
        draft_notice(draft, "the job is not called as %s asks: %s", self->path, jm_error());
    batch->output = file_pattern(&draft->arena, self->asked.output);
    batch->error = file_pattern(&draft->arena, self->asked.error);
    batch->append = self->asked.append;
    variable_offer(self, "SLURM_JOB_NAME", batch->name, false);
    variable_offer(self, "SLURM_SUBMIT_HOST", home_host_name(&draft->arena), false);
}

static bool asked_apply(job_t *self)
{
    if (!needs_apply(self) || !array_apply(self) || !array_tell(self) ||
        !option_offer(self, "timeout", self->asked.seconds, "") ||
        !option_offer(self, "hold", self->asked.hold, ""))
        return false;
    needs_tell(self);
    name_and_files_apply(self);
    return true;
}

bool slurm_job_apply(const jm_spec_t *spec, draft_t *draft)
{
    job_t self = {.spec = spec, .draft = draft};
    directives_t directives = {0};

    if (spec->function || spec->slotless || draft->no_directives)
        return true;

    bool applied =
        directives_read(draft, &directives) && sbatch_parse(draft, &directives, &self.asked);

    self.path = directives.path;
    applied = applied && (directives.lines.count == 0 || asked_apply(&self));
    free(directives.lines.at);
    return applied;
}

/* Takes it out of the draft, and gives its number or 0. */
static uint64_t number_withdraw(draft_t *draft, const char *prefix)
{
    char **entry = draft_find_env(draft, prefix);

    if (!entry)
        return 0;

    uint64_t number = strtoull(*entry + strlen(prefix), NULL, 10);

    *entry = draft->env.at[--draft->env.count];
    return number;
}

void slurm_job_revise(const jm_spec_t *changes, draft_t *draft)
{
    job_t self = {.spec = changes, .draft = draft};

    if (!changes->trial.options.needs)
        return;
    self.asked.ntasks = number_withdraw(draft, "SLURM_NTASKS=");
    self.asked.cpus_per_task = number_withdraw(draft, "SLURM_CPUS_PER_TASK=");
    self.asked.memory_per_cpu = number_withdraw(draft, "SLURM_MEM_PER_CPU=");
    number_withdraw(draft, "SLURM_GPUS=");
    number_withdraw(draft, "SLURM_GPUS_ON_NODE=");
    needs_tell(&self);
}
