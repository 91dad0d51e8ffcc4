/* Keeps one copy of each set of options, since many jobs differ only in their command. */
#include "jobmanager/core/state/options.h"

#include <stdlib.h>
#include <string.h>

static int options_order(const shared_options_t *a, const shared_options_t *b)
{
    return ORDER(a->size, b->size) ?: memcmp(a->encoded, b->encoded, a->size);
}

/* NOLINTBEGIN: the library's own code */
RB_GENERATE_INTERNAL(options_tree, shared_options, entry, options_order,
                     __attribute__((unused)) static)
/* NOLINTEND */

/* Not in an arena, whose smallest block is many times the size of most options. */
static void options_decode(shared_options_t *shared)
{
    shared->options = pb__job_options__unpack(NULL, shared->size, shared->encoded);
    if (!shared->options)
        abort();
    shared->needs = shared->options->needs ? *shared->options->needs : (Pb__Needs)PB__NEEDS__INIT;
    shared->needs.cpus = MAX(shared->needs.cpus, 1);
}

void job_options_take(core_t *core, job_t *job, const Pb__JobOptions *options)
{
    Pb__JobOptions general = *options;

    general.kind = 0;

    size_t size = pb__job_options__get_packed_size(&general);
    shared_options_t *fresh = mem_zeroed(sizeof *fresh + size);

    fresh->size = (uint32_t)pb__job_options__pack(&general, fresh->encoded);

    shared_options_t *shared = RB_INSERT(options_tree, &core->options, fresh) ?: fresh;

    if (shared == fresh)
        options_decode(shared);
    else
        free(fresh);
    shared->jobs++;
    job->kind = options->kind;
    job->options = shared->options;
    job->needs = &shared->needs;
    job->plain = job_takes_one_slot(job) && !job->needs->memory;
}

void job_options_release(core_t *core, job_t *job)
{
    shared_options_t *shared = CONTAINER_OF(job->needs, shared_options_t, needs);

    if (--shared->jobs > 0)
        return;
    RB_REMOVE(options_tree, &core->options, shared);
    pb__job_options__free_unpacked(shared->options, NULL);
    free(shared);
}
