#include "worker/guardian/sandbox/job_software.h"

#include "common/files/file_view.h"
#include "worker/guardian/files/cache_access.h"
#include "worker/guardian/sandbox/container.h"
#include "worker/guardian/sandbox/software_match.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define LIBRARIES_SHOWN_AT "/opt/jobmanager-libraries"
#define LIBRARY_VARIABLE "LD_LIBRARY_PATH="

static const char *copy_take(guardian_t *guardian, const Pb__SoftwareFolder *folder, fault_t *fault)
{
    software_copy_t copy;

    if (!software_copy_open(&copy, guardian, folder, fault))
        return NULL;
    VECTOR_PUSH(guardian->software.copies, copy);
    return copy.path;
}

static bool folders_show(guardian_t *guardian, const software_lacks_t *lacks, fault_t *fault)
{
    for (size_t i = 0; i < lacks->folders.count; i++) {
        const Pb__SoftwareFolder *folder = lacks->folders.at[i];
        const char *copy = copy_take(guardian, folder, fault);

        if (!copy)
            return false;
        for (size_t name = 0; name < folder->n_paths; name++)
            sandbox_show(guardian, copy, folder->paths[name]);
    }
    return true;
}

/* Into the guardian's own copy of the spec, unless it is there already. */
static void search_folder_add(guardian_t *guardian, const char *folder)
{
    guarded_job_t *job = &guardian->job;
    arena_t *arena = &guardian->software.arena;
    Pb__JobSpec *spec = (Pb__JobSpec *)job->spec;
    size_t place = 0, start = strlen(LIBRARY_VARIABLE);

    while (place < spec->n_env && strncmp(spec->env[place], LIBRARY_VARIABLE, start) != 0)
        place++;
    if (place == spec->n_env) {
        char **env = arena_alloc(&job->arena, ++spec->n_env * sizeof *env);

        for (size_t i = 0; i < place; i++)
            env[i] = spec->env[i];
        env[place] = LIBRARY_VARIABLE;
        spec->env = env;
    }

    const char *old = spec->env[place] + start;

    if (!strstr(arena_format(arena, ":%s:", old), arena_format(arena, ":%s:", folder)))
        spec->env[place] =
            arena_format(&job->arena, LIBRARY_VARIABLE "%s%s%s", folder, *old ? ":" : "", old);
}

/* A binary's RPATH comes before any variable, so the other file has to be covered. A link in the
 * copy would show whatever it leads to on this machine. */
static bool library_cover(guardian_t *guardian, const char *copy, const Pb__SharedLibrary *library,
                          fault_t *fault)
{
    const char *folder = arena_format(&guardian->software.arena, "%s/%s", copy, library->name);
    const char *file = arena_format(&guardian->software.arena, "%s/%s", folder, library->name);
    struct stat status;

    if (lstat(folder, &status) != 0 || !S_ISDIR(status.st_mode) || lstat(file, &status) != 0 ||
        !S_ISREG(status.st_mode))
        return fault_set(fault, FAULT_FAILED, "the job's software lacks '%s'", library->name);
    sandbox_show(guardian, file, library->file->path);
    return true;
}

/* If they can, libraries need no namespace. */
static bool tasks_reach_cache(guardian_t *guardian)
{
    return !guardian->job.account.foreign && !sandbox_hides(guardian, guardian->cache);
}

static bool libraries_show(guardian_t *guardian, const software_lacks_t *lacks, fault_t *fault)
{
    guarded_job_t *job = &guardian->job;

    for (size_t i = 0; i < lacks->own_folders.count; i++)
        search_folder_add(guardian, lacks->own_folders.at[i]);
    if (lacks->libraries.count == 0)
        return true;

    const char *copy = copy_take(guardian, job->spec->software->library_files, fault);

    for (size_t i = 0; copy && i < lacks->displaced.count; i++)
        if (!library_cover(guardian, copy, lacks->displaced.at[i], fault))
            return false;
    if (copy && !tasks_reach_cache(guardian)) {
        sandbox_show(guardian, copy, LIBRARIES_SHOWN_AT);
        copy = LIBRARIES_SHOWN_AT;
    }
    for (size_t i = 0; copy && i < lacks->libraries.count; i++)
        search_folder_add(guardian, arena_format(&guardian->software.arena, "%s/%s", copy,
                                                 lacks->libraries.at[i]));
    return copy;
}

static bool worker_suits(guardian_t *guardian, software_lacks_t *lacks, fault_t *fault)
{
    guarded_job_t *job = &guardian->job;

    if (!account_enter(&job->account, fault))
        return false;

    bool suits = software_match(guardian, lacks, fault);

    account_leave(&job->account);

    const char *shown = lacks->folders.count     ? lacks->folders.at[0]->paths[0]
                        : lacks->displaced.count ? lacks->displaced.at[0]->file->path
                        : lacks->libraries.count && !tasks_reach_cache(guardian)
                            ? lacks->libraries.at[0]
                            : NULL;

    if (suits && shown && !sandbox_is_possible(fault))
        suits = fault_set(fault, FAULT_FAILED,
                          "it lacks '%s', and needs namespaces to show a copy there: %s", shown,
                          fault->text);
    return suits || fault_set(fault, FAULT_FAILED,
                              "%s; --environment none would use its own software", fault->text);
}

static bool copies_stand(const job_software_t *self)
{
    for (size_t i = 0; i < self->copies.count; i++)
        if (software_copy_is_replaced(&self->copies.at[i]))
            return false;
    return true;
}

static bool is_at_home(const guardian_t *guardian)
{
    const guarded_job_t *job = &guardian->job;
    uint64_t submitters = job->spec->software->file_view;

    return !job->account.foreign && !guardian->setup.isolates && submitters &&
           submitters == file_view();
}

static software_verdict_t image_prepare(guardian_t *guardian, fault_t *fault)
{
    if (!container_is_possible(guardian, fault))
        return SOFTWARE_UNSUITED;

    const Pb__SoftwareFolder none = PB__SOFTWARE_FOLDER__INIT;
    const char *root = copy_take(guardian, guardian->job.spec->image->root ?: &none, fault);

    if (root)
        guardian->software.container = container_prepare(guardian, root);
    return root ? SOFTWARE_READY : SOFTWARE_FAILED;
}

software_verdict_t job_software_prepare(guardian_t *guardian, fault_t *fault)
{
    job_software_t *self = &guardian->software;
    software_verdict_t verdict = SOFTWARE_READY;
    software_lacks_t lacks = {0};

    if (!(guardian->job.spec->software || guardian->job.spec->image) ||
        (self->is_ready && copies_stand(self)))
        return SOFTWARE_READY;
    if (self->copies.count > 0)
        sandbox_drop(guardian);
    job_software_release(guardian);
    if (guardian->job.spec->image)
        verdict = image_prepare(guardian, fault);
    else if (!is_at_home(guardian) && !worker_suits(guardian, &lacks, fault))
        verdict = SOFTWARE_UNSUITED;
    else if (!folders_show(guardian, &lacks, fault) || !libraries_show(guardian, &lacks, fault))
        verdict = SOFTWARE_FAILED;
    software_lacks_free(&lacks);
    self->is_ready = verdict == SOFTWARE_READY;
    return verdict;
}

void job_software_release(guardian_t *guardian)
{
    job_software_t *self = &guardian->software;

    for (size_t i = 0; i < self->copies.count; i++)
        software_copy_close(&self->copies.at[i]);
    if (self->copies.count > 0 && !guardian->orphaned)
        cache_access_announce(guardian, 0);
    free(self->copies.at);
    arena_clear(&self->arena);
    *self = (job_software_t){0};
}
