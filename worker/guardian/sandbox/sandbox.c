#include "worker/guardian/sandbox/sandbox.h"

#include "common/base/fs.h"
#include "common/files/file_path.h"
#include "worker/files/scratch_root.h"
#include "worker/guardian/guardian.h"
#include "worker/guardian/sandbox/account_files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ROOTS_HOME "/root"

static const char *const HOMES[] = {"/home", ROOTS_HOME};

typedef struct {
    const account_t *account;
    arena_t arena;
    mounts_t mounts;
    const temp_folders_t *temp;
} plan_t;

static int plan_apply(const void *context, fault_t *fault)
{
    const plan_t *plan = context;
    int folder =
        plan->temp ? temp_folders_mount_memory(plan->temp, fault) : open("/", O_PATH | O_CLOEXEC);

    return folder >= 0 && mounts_apply(&plan->mounts, plan->account, fault) ? folder : -1;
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

static bool has_own_temp(const guardian_t *guardian)
{
    return guardian->setup.isolates && guardian->job.spec->shipped;
}

static bool hides_homes(const guardian_t *guardian)
{
    return guardian->setup.isolates && guardian->job.account.is_private;
}

/* The one among `homes` that an in-place job runs in, or NULL. The submitter has shown, by the
 * directory's id, that it is open to them. */
static const char *own_home(arena_t *arena, const Pb__JobSpec *spec, const char *homes)
{
    char folder[PATH_MAX], directory[PATH_MAX];
    const char *rest = !spec->shipped && spec->directory_id && realpath(homes, folder) &&
                               realpath(spec->directory, directory)
                           ? file_path_within(folder, directory)
                           : NULL;

    if (rest && strcmp(homes, ROOTS_HOME) == 0)
        return homes;
    return rest && *rest ? arena_format(arena, "%s/%.*s", homes, (int)strcspn(rest, "/"), rest)
                         : NULL;
}

static void plan_hide_homes(plan_t *plan, const Pb__JobSpec *spec)
{
    for (size_t i = 0; i < COUNT_OF(HOMES); i++) {
        const char *own = own_home(&plan->arena, spec, HOMES[i]);

        VECTOR_PUSH(plan->mounts, (mount_t){MOUNT_EMPTY, .target = HOMES[i]});
        if (own)
            plan_keep(plan, own);
    }
}

/* By either of its names, where the folder is a link. */
static bool is_in(const char *folder, const char *path)
{
    char real[PATH_MAX];

    return folder && (file_path_within(folder, path) ||
                      (realpath(folder, real) && file_path_within(real, path)));
}

static bool is_in_own_home(const Pb__JobSpec *spec, const char *homes, const char *path)
{
    arena_t arena = {0};
    bool is = is_in(own_home(&arena, spec, homes), path);

    arena_clear(&arena);
    return is;
}

bool sandbox_hides(const guardian_t *guardian, const char *path)
{
    for (size_t i = 0; i < guardian->show.count; i++)
        if (is_in(guardian->show.at[i], path))
            return false;
    for (size_t i = 0; hides_homes(guardian) && i < COUNT_OF(HOMES); i++)
        if (is_in(HOMES[i], path))
            return !is_in_own_home(guardian->job.spec, HOMES[i], path);
    return has_own_temp(guardian) && temp_folders_cover(path);
}

static bool plan_temp(plan_t *plan, guardian_t *guardian, bool together, fault_t *fault)
{
    sandbox_t *self = &guardian->sandbox;
    const guardian_job_t *ids = &guardian->job.ids;
    char *group = arena_format(&plan->arena, "jobmanager-%" PRIx64 "-%" PRIu64 "-%u", ids->database,
                               ids->id, plan->account->uid);

    plan->temp = self->temp =
        temp_folders_new(self->top, together ? group : NULL, plan->account, fault);
    if (self->temp)
        temp_folders_plan(self->temp, &plan->mounts);
    return self->temp;
}

/* Tasks such as a DCR's stages run the `jm` that came with this worker, wherever that is installed.
 */
static void plan_own_programs(plan_t *plan, guardian_t *guardian)
{
    static const char *const FILES[] = {"bin/jm", "lib/libjm.so.0"};
    char program[PATH_MAX];
    const char *top = realpath("/proc/self/exe", program) ? dirname(dirname(program)) : NULL;

    for (size_t i = 0; top && i < COUNT_OF(FILES); i++) {
        const char *path = arena_format(&plan->arena, "%s/%s", top, FILES[i]);

        if (sandbox_hides(guardian, path) && access(path, F_OK) == 0)
            VECTOR_PUSH(plan->mounts, (mount_t){MOUNT_READ_ONLY, path, path});
    }
}

static bool plan_isolation(plan_t *plan, guardian_t *guardian, bool together, fault_t *fault)
{
    sandbox_t *self = &guardian->sandbox;

    self->top = mem_format("%s/" SCRATCH_PREFIX "sandbox-%" PRIu64, guardian->scratch,
                           guardian->preparation.exec_id);
    if (mkdir(self->top, 0700) != 0)
        return fault_set(fault, FAULT_FAILED, "the worker cannot make the scratch folder '%s': %m",
                         self->top);
    if (has_own_temp(guardian) && !plan_temp(plan, guardian, together, fault))
        return false;
    if (hides_homes(guardian))
        plan_hide_homes(plan, guardian->job.spec);
    for (size_t i = 0; i < guardian->show.count; i++)
        if (access(guardian->show.at[i], F_OK) == 0)
            plan_keep(plan, guardian->show.at[i]);
    plan_own_programs(plan, guardian);
    return !hides_homes(guardian) ||
           account_files_plan(plan->account, self->top, &plan->arena, &plan->mounts, fault);
}

/* The worker's own folders come last, so that nothing hides them. */
static bool sandbox_make(guardian_t *guardian, bool isolates, bool together, fault_t *fault)
{
    sandbox_t *self = &guardian->sandbox;
    plan_t plan = {.account = &guardian->job.account};
    bool planned = !isolates || plan_isolation(&plan, guardian, together, fault);

    for (size_t i = 0; i < self->shown.count; i++)
        VECTOR_PUSH(plan.mounts, self->shown.at[i]);
    plan_keep(&plan, arena_format(&plan.arena, "%s/mapped", guardian->state));
    plan_keep(&plan, guardian->scratch);
    self->is_made =
        planned && namespace_make(&self->namespace, self->parent, plan_apply, &plan, fault);
    free(plan.mounts.at);
    arena_clear(&plan.arena);
    if (!self->is_made)
        sandbox_drop(guardian);
    else if (self->temp)
        temp_folders_start(self->temp, self->namespace.folder);
    return self->is_made;
}

bool sandbox_prepare(guardian_t *guardian, const namespace_t *parent, bool together, fault_t *fault)
{
    sandbox_t *self = &guardian->sandbox;
    bool isolates = has_own_temp(guardian) || hides_homes(guardian);

    if (self->parent != parent)
        sandbox_drop(guardian);
    self->parent = parent;
    return self->is_made || (self->shown.count == 0 && !isolates) ||
           sandbox_make(guardian, isolates, together, fault);
}

void sandbox_finish(guardian_t *guardian)
{
    if (guardian->sandbox.temp && !temp_folders_empty(guardian->sandbox.temp))
        sandbox_drop(guardian);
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
    temp_folders_destroy(&self->temp);
    if (self->top)
        fs_remove_tree(self->top);
    free(self->top);
    *self = (sandbox_t){.shown = self->shown};
}

void sandbox_reset(guardian_t *guardian)
{
    sandbox_drop(guardian);
    free(guardian->sandbox.shown.at);
    guardian->sandbox.shown = (mounts_t){0};
}
