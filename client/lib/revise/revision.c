#include "client/lib/revise/revision.h"

#include "client/lib/attach/manifest_read.h"
#include "common/base/fs.h"
#include "common/files/file_path.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

/* With the room for more that an option expects. */
static void resources_copy(draft_t *draft)
{
    Pb__Needs *needs = draft->options.needs;
    Pb__Resource **all = arena_alloc(&draft->arena, RESOURCES_LIMIT * sizeof *all);

    needs->n_resources = MIN(needs->n_resources, RESOURCES_LIMIT);
    for (size_t i = 0; i < needs->n_resources; i++)
        all[i] = needs->resources[i];
    needs->resources = all;
}

bool revision_open(revision_t *self, jm_t *jm, jm_job_t job)
{
    draft_t *draft = &self->draft;

    *self = (revision_t){.home = -1};
    draft_init(draft);
    if (!items_open(&self->job, jm, job))
        return false;

    const Pb__JobInfo *info = self->job.info;

    if (!info->options || info->key.len != JOB_KEY_SIZE || info->spec->n_argv == 0)
        return error_set(FAULT_MANAGER, "the manager's account of job %ju is malformed",
                         (uintmax_t)job);
    self->spec = info->spec;
    draft->spec = *(Pb__JobSpec *)wire_copy(&draft->arena, info->spec);
    draft->options = *(Pb__JobOptions *)wire_copy(&draft->arena, info->options);
    memcpy(draft->key, info->key.data, JOB_KEY_SIZE);
    if (draft->options.needs)
        resources_copy(draft);
    return true;
}

bool revision_enter(revision_t *self)
{
    const char *directory = self->spec->directory;
    char here[PATH_MAX];

    if (!getcwd(here, sizeof here) || strcmp(here, directory) != 0) {
        self->home = open(".", O_PATH | O_CLOEXEC);
        if (*directory != '/' || self->home < 0 || chdir(directory) != 0)
            return error_set(FAULT_INPUT,
                             "cannot enter '%s', the directory that it was submitted in: %m",
                             directory);
    }
    return manifest_read(&self->job, &self->manifest);
}

bool revision_close(revision_t *self)
{
    bool back = self->home < 0 || fchdir(self->home) == 0 ||
                error_set(FAULT_FAILED, "cannot go back to the current directory: %m");

    fs_close_quietly(self->home);
    manifest_free(&self->manifest);
    draft_free(&self->draft);
    items_close(&self->job);
    return back;
}

const char *revision_top(revision_t *self)
{
    char *top = arena_string(&self->draft.arena, self->spec->directory + 1);

    for (char *work = arena_string(&self->draft.arena, self->manifest.work); *work;
         work[file_path_folder_length(work)] = '\0')
        top[file_path_folder_length(top)] = '\0';
    return top;
}

const Pb__FileEntry *revision_entry(revision_t *self, const char *top, const gathered_t *item)
{
    const char *path = file_path_within(top, item->entry.path);
    size_t index = path ? manifest_find(&self->manifest, path) : MANIFEST_NONE;

    return index == MANIFEST_NONE ? NULL : self->manifest.entries[index];
}
