#include "worker/guardian/sandbox/container.h"

#include "common/base/fs.h"
#include "common/base/text.h"
#include "common/files/file_path.h"
#include "common/task/software_pack.h"
#include "worker/guardian/words.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define ROOT_SHOWN_AT "/opt/jobmanager-image"
#define DRIVER_LIBRARIES "/.jobmanager/lib"
#define DRIVER_PROGRAMS "/.jobmanager/bin"
#define LIBRARY_FOLDERS                                                                            \
    "/usr/lib/*-linux-gnu,/usr/lib/*-linux-gnu/nvidia/current,/usr/lib64,/usr/lib"
#define DRIVER_NAMES "lib{cuda,cudadebugger,nvcuvid,nvoptix,nvidia-*}.so*"

/* Something of the host's that is seen inside. */
typedef struct {
    const char *option, *source, *target;
} bind_t;

typedef struct {
    arena_t *arena;
    const char *root, *shown_root; /* the image, as the guardian and as the task see it */
    VECTOR(bind_t) binds;
    words_t words;
} builder_t;

/* In the worker's PATH, and never the job's. */
static const char *program_find(arena_t *arena, const char *name)
{
    char *rest = arena_format(arena, "%s:/usr/bin", getenv("PATH") ?: "");

    for (const char *folder; (folder = strsep(&rest, ":"));) {
        const char *path = arena_format(arena, "%s/%s", folder, name);

        if (*folder == '/' && access(path, X_OK) == 0)
            return path;
    }
    return NULL;
}

static _Noreturn void trial_exec(const char *runtime, const account_t *account, int errors)
{
    if (dup2(errors, STDERR_FILENO) >= 0 && account_become(account))
        execle(runtime, runtime, "--dev-bind", "/", "/", "true", NULL,
               (char *[]){"PATH=/usr/bin:/bin", NULL});
    perror(runtime);
    _exit(127);
}

bool container_is_possible(guardian_t *guardian, fault_t *fault)
{
    const char *runtime = program_find(&guardian->software.arena, "bwrap");
    char said[256] = "";
    int ends[2], status = -1;

    if (!runtime)
        return fault_set(fault, FAULT_FAILED, "it lacks bubblewrap, which runs the job's image");
    if (guardian->job.account.foreign && !sandbox_is_possible(fault))
        return fault_set(fault, FAULT_FAILED, "it needs namespaces for the job's image: %s",
                         fault->text);
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return fault_set(fault, FAULT_FAILED, "it cannot make a pipe: %m");

    pid_t child = fork();

    if (child == 0)
        trial_exec(runtime, &guardian->job.account, ends[1]);
    if (child > 0)
        waitpid(child, &status, 0);
    close(ends[1]);
    fs_close(ends[0], read(ends[0], said, sizeof said - 1) > 0);
    return status == 0 || fault_set(fault, FAULT_FAILED, "it cannot run the job's image: %.*s",
                                    (int)strcspn(said, "\n"), said);
}

/* One that lies in an earlier one is there already. */
static void bind_add(builder_t *self, const char *option, const char *path)
{
    for (size_t i = 0; i < self->binds.count; i++)
        if (file_path_within(self->binds.at[i].target, path))
            return;
    if (strcmp(path, "/") != 0)
        VECTOR_PUSH(self->binds, (bind_t){option, path, path});
}

static bool is_bound(const builder_t *self, const char *path)
{
    for (size_t i = 0; i < self->binds.count; i++)
        if (strcmp(self->binds.at[i].target, path) == 0)
            return true;
    return false;
}

/* They must match the machine's kernel module, so an image does not have them. */
static void driver_bind(builder_t *self)
{
    const char *own = getenv("LD_LIBRARY_PATH"), *monitor = program_find(self->arena, "nvidia-smi");
    char *folders = arena_format(self->arena, "%s%s" LIBRARY_FOLDERS, own ?: "", own ? "," : "");
    glob_t found = {0};

    for (char *colon; (colon = strchr(folders, ':'));)
        *colon = ',';
    glob(arena_format(self->arena, "{%s}/" DRIVER_NAMES, folders), GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *source = arena_string(self->arena, found.gl_pathv[i]);
        const char *target = arena_format(self->arena, DRIVER_LIBRARIES "/%s", basename(source));

        if (!is_bound(self, target))
            VECTOR_PUSH(self->binds, (bind_t){"--ro-bind-try", source, target});
    }
    globfree(&found);
    if (monitor)
        VECTOR_PUSH(self->binds, (bind_t){"--ro-bind-try", monitor, DRIVER_PROGRAMS "/nvidia-smi"});
}

/* A home is left out where it would hide the image's own files, as /root may. */
static void binds_choose(builder_t *self, const guardian_t *guardian)
{
    const guarded_job_t *job = &guardian->job;
    struct stat status;

    bind_add(self, "--dev-bind", "/dev");
    for (const char *const *path = WORDS("/proc", "/tmp", "/var/tmp"); *path; path++)
        bind_add(self, "--bind-try", *path);
    for (const char *const *path = WORDS(IMAGE_HOST_FILES); *path; path++)
        bind_add(self, "--ro-bind-try", *path);
    bind_add(self, "--bind", guardian->scratch);
    if (lstat(arena_format(self->arena, "%s%s", self->root, job->account.home), &status) != 0)
        bind_add(self, "--bind-try", job->account.home);
    for (size_t i = 0; i < guardian->show.count; i++)
        bind_add(self, "--bind-try", guardian->show.at[i]);
    if (!job->spec->shipped)
        bind_add(self, "--bind", job->spec->directory);
    bind_add(self, "--bind-try", arena_format(self->arena, "%s/mapped", guardian->state));
    if (guardian->job.uses_gpus)
        driver_bind(self);
}

/* Whether the image has that path, with no link on the way or at its end. */
static bool has_mount_point(const builder_t *self, const char *path)
{
    char *whole = arena_format(self->arena, "%s%s", self->root, path), real[PATH_MAX];

    return realpath(whole, real) && strcmp(real, whole) == 0;
}

static bool lacks_mount_point_in(const builder_t *self, const char *path)
{
    for (size_t i = 0; i < self->binds.count; i++)
        if (file_path_within(path, self->binds.at[i].target) &&
            !has_mount_point(self, self->binds.at[i].target))
            return true;
    return false;
}

/* The image is read-only, so a folder that needs a new name in it is put together entry by entry.
 */
static void folder_assemble(builder_t *self, const char *path) // NOLINT(misc-no-recursion)
{
    DIR *folder = opendir(arena_format(self->arena, "%s%s", self->root, path));

    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        const char *inner = arena_format(self->arena, "%s/%s", path, entry->d_name);
        char target[PATH_MAX] = "";

        if (text_is_among(entry->d_name, WORDS(".", "..")) || is_bound(self, inner))
            continue;

        bool is_link = readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) > 0;

        if (lacks_mount_point_in(self, inner)) {
            words_add(&self->words, WORDS("--dir", inner));
            if (!is_link)
                folder_assemble(self, inner);
        } else if (is_link) {
            words_add(&self->words, WORDS("--symlink", arena_string(self->arena, target), inner));
        } else {
            words_add(&self->words,
                      WORDS("--ro-bind", arena_format(self->arena, "%s%s", self->shown_root, inner),
                            inner));
        }
    }
    if (folder)
        closedir(folder);
}

char **container_prepare(guardian_t *guardian, const char *root)
{
    guarded_job_t *job = &guardian->job;
    bool is_hidden = job->account.foreign || sandbox_hides(guardian, root);
    builder_t self = {&guardian->software.arena, root,
                      .shown_root = is_hidden ? ROOT_SHOWN_AT : root};

    if (is_hidden)
        sandbox_show(guardian, root, ROOT_SHOWN_AT);
    binds_choose(&self, guardian);
    words_add(&self.words, WORDS(program_find(self.arena, "bwrap") ?: "/usr/bin/bwrap"));
    folder_assemble(&self, "");
    for (size_t i = 0; i < self.binds.count; i++)
        words_add(&self.words,
                  WORDS(self.binds.at[i].option, self.binds.at[i].source, self.binds.at[i].target));
    words_add(&self.words, WORDS("--remount-ro", "/"));
    free(self.binds.at);
    return words_finish(&self.words, self.arena);
}

static char *variable_value(char **env, const char *start)
{
    for (; *env; env++)
        if (strncmp(*env, start, strlen(start)) == 0)
            return *env + strlen(start);
    return NULL;
}

static void search_folder_add(words_t *words, arena_t *arena, char **env, const char *name,
                              const char *folder)
{
    const char *old = variable_value(env, arena_format(arena, "%s=", name)) ?: "";

    words_add(words,
              WORDS("--setenv", name, arena_format(arena, "%s%s%s", old, *old ? ":" : "", folder)));
}

void container_wrap(const guardian_t *guardian, arena_t *arena, const char *directory,
                    task_launch_t *launch)
{
    const Pb__Image *image = guardian->job.spec->image;
    words_t words = {0};

    words_add(&words, (const char *const *)guardian->software.container);
    if (guardian->job.uses_gpus) {
        search_folder_add(&words, arena, launch->env, "LD_LIBRARY_PATH", DRIVER_LIBRARIES);
        search_folder_add(&words, arena, launch->env, "PATH", DRIVER_PROGRAMS);
    }
    words_add(&words, WORDS("--chdir", directory, "--"));
    for (size_t i = 0; i < image->n_launcher; i++)
        VECTOR_PUSH(words, image->launcher[i]);
    words_add(&words, (const char *const *)launch->argv);
    launch->argv = words_finish(&words, arena);
}
