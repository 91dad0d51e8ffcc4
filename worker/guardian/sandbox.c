#include "worker/guardian/sandbox.h"

#include "worker/guardian/guardian.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const account_t *account;
    arena_t arena;
    mounts_t mounts;
} plan_t;

static int plan_apply(const void *context, fault_t *fault)
{
    const plan_t *plan = context;

    return mounts_apply(&plan->mounts, plan->account, fault) ? open("/", O_PATH | O_CLOEXEC) : -1;
}

bool sandbox_is_possible(fault_t *fault)
{
    mount_t trial[] = {{MOUNT_READ_ONLY, "/dev", "/dev"}, {MOUNT_EMPTY, .target = "/dev"}};
    plan_t plan = {&(account_t){0}, .mounts = {.at = trial, .count = COUNT_OF(trial)}};
    namespace_t namespace;

    if (!namespace_make(&namespace, NULL, plan_apply, &plan, fault))
        return false;
    namespace_close(&namespace);
    return true;
}

void sandbox_show(guardian_t *guardian, const char *source, const char *target)
{
    mounts_t *shown = &guardian->sandbox.shown;
    arena_t *arena = &guardian->job.arena;

    for (size_t i = 0; i < shown->count; i++)
        if (strcmp(shown->at[i].target, target) == 0 && strcmp(shown->at[i].source, source) == 0)
            return;
    sandbox_drop(guardian);
    VECTOR_PUSH(*shown, (mount_t){MOUNT_READ_ONLY, arena_string(arena, source),
                                  arena_string(arena, target)});
}

static void plan_keep(plan_t *plan, const char *path)
{
    VECTOR_PUSH(plan->mounts, (mount_t){MOUNT_AS_IT_IS, path, path});
}

/* The worker's own folders come last, so that nothing hides them. */
static bool sandbox_make(guardian_t *guardian, fault_t *fault)
{
    sandbox_t *self = &guardian->sandbox;
    plan_t plan = {.account = &guardian->job.account};

    for (size_t i = 0; i < self->shown.count; i++)
        VECTOR_PUSH(plan.mounts, self->shown.at[i]);
    plan_keep(&plan, arena_format(&plan.arena, "%s/mapped", guardian->state));
    plan_keep(&plan, guardian->scratch);
    self->is_made = namespace_make(&self->namespace, self->parent, plan_apply, &plan, fault);
    free(plan.mounts.at);
    arena_clear(&plan.arena);
    return self->is_made;
}

bool sandbox_prepare(guardian_t *guardian, const namespace_t *parent, fault_t *fault)
{
    sandbox_t *self = &guardian->sandbox;

    if (self->parent != parent)
        sandbox_drop(guardian);
    self->parent = parent;
    return self->is_made || self->shown.count == 0 || sandbox_make(guardian, fault);
}

const namespace_t *sandbox_namespace(const sandbox_t *self)
{
    return self->is_made ? &self->namespace : self->parent;
}

void sandbox_drop(guardian_t *guardian)
{
    sandbox_t *self = &guardian->sandbox;

    if (self->is_made)
        namespace_close(&self->namespace);
    *self = (sandbox_t){.shown = self->shown};
}

void sandbox_reset(guardian_t *guardian)
{
    sandbox_drop(guardian);
    free(guardian->sandbox.shown.at);
    guardian->sandbox.shown = (mounts_t){0};
}
