#include "client/lib/flow/template_files.h"

#include "client/lib/connection/cluster.h"
#include "client/lib/flow/scripts.h"
#include "common/base/fs.h"
#include "common/base/text.h"
#include "common/base/tool.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_inside(const char *path)
{
    char *padded = mem_format("/%s/", path);
    bool inside = *path && *path != '/' && !strstr(padded, "/../");

    free(padded);
    return inside;
}

bool template_files_names_one(const char *value)
{
    return is_inside(value) && access(value, F_OK) == 0;
}

bool template_files_unpack(template_files_t *self, jm_t *jm, jm_job_t job)
{
    char *pattern = mem_format("%s/jm-template-XXXXXX", getenv("TMPDIR") ?: "/var/tmp");
    bool made = (mkdtemp(pattern) && (self->top = realpath(pattern, NULL))) ||
                error_set(FAULT_FAILED, "cannot make the folder '%s': %m", pattern);
    jm_launch_t *launch;

    free(pattern);
    self->jm = jm;
    if (!made || jm_launch_get(jm, job, 1, &launch) != JM_OK)
        return false;
    if (jm_launch_unpack(launch, self->top) == JM_OK)
        self->directory = mem_string(launch->directory);
    jm_launch_free(launch);
    return self->directory;
}

bool template_files_add(const template_files_t *self, const char *path)
{
    tool_t copy = {.argv = WORDS("cp", "-RH", "--reflink=auto", "--preserve=mode,timestamps",
                                 "--remove-destination", "--parents", "--", path, self->directory),
                   .keeps_errors = true};
    arena_t arena = {0};

    if (!is_inside(path))
        return error_set(FAULT_INPUT,
                         "cannot add '%s' to a template's files: give its absolute path", path);

    bool ran = tool_try(&arena, &copy, error_fault());

    for (const char *line; ran && (line = strsep(&copy.errors, "\n")) && *line;)
        cluster_notice(self->jm, "%s", line);
    arena_clear(&arena);
    return ran && (copy.status == 0 || error_set(FAULT_INPUT, "cannot attach '%s'", path));
}

bool template_files_submit(const template_files_t *self, const jm_scripts_t *scripts,
                           jm_dcr_jobs_t *jobs)
{
    int home = open(".", O_PATH | O_CLOEXEC);
    bool entered = (home >= 0 && chdir(self->directory) == 0) ||
                   error_set(FAULT_FAILED, "cannot enter '%s': %m", self->directory);
    bool submitted = entered && scripts_submit(self->jm, scripts, jobs);

    if (entered && fchdir(home) != 0)
        submitted = error_set(FAULT_FAILED, "cannot go back to the current directory: %m");
    fs_close_quietly(home);
    return submitted;
}

void template_files_remove(template_files_t *self)
{
    if (self->top)
        fs_remove_tree(self->top);
    free(self->top);
    free(self->directory);
    *self = (template_files_t){0};
}
