#include "client/cli/flow/template_files.h"

#include "client/cli/tool.h"
#include "common/base/fs.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *top, *directory;
static int home = -1;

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

static void folder_remove(void)
{
    if (top)
        fs_remove_tree(top);
    free(top);
    free(directory);
    top = directory = NULL;
}

void template_files_unpack(jm_t *jm, jm_job_t job)
{
    char *pattern = mem_format("%s/jm-template-XXXXXX", getenv("TMPDIR") ?: "/var/tmp");
    jm_launch_t *launch;

    console_catch_interrupts();
    if (!mkdtemp(pattern) || !(top = realpath(pattern, NULL)))
        console_fail(JM_FAILED, "cannot make the folder '%s': %m", pattern);
    free(pattern);
    atexit(folder_remove);
    must(jm_launch_get(jm, job, 1, &launch));
    must(jm_launch_unpack(launch, top));
    directory = mem_string(launch->directory);
    jm_launch_free(launch);
}

void template_files_add(const char *path)
{
    tool_t copy = {.argv = WORDS("cp", "-RH", "--reflink=auto", "--preserve=mode,timestamps",
                                 "--remove-destination", "--parents", "--", path, directory)};
    arena_t arena = {0};

    if (!is_inside(path))
        console_fail(JM_INVALID, "cannot add '%s' to a template's files: give its absolute path",
                     path);

    int status = tool_run(&arena, &copy);

    arena_clear(&arena);
    if (status != 0)
        console_fail(JM_INVALID, "cannot attach '%s'", path);
}

void template_files_enter(void)
{
    home = open(".", O_PATH | O_CLOEXEC);
    if (home < 0 || chdir(directory) != 0)
        console_fail(JM_FAILED, "cannot enter '%s': %m", directory);
}

void template_files_leave(void)
{
    if (fchdir(home) != 0)
        console_fail(JM_FAILED, "cannot go back to the current directory: %m");
    close(home);
    folder_remove();
}
