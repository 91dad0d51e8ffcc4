#include "client/lib/software/find.h"

#include "client/lib/connection/error.h"
#include "client/lib/software/python.h"
#include "common/base/fs.h"
#include "common/base/text.h"
#include "common/base/tool.h"
#include "common/files/elf_file.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Programs that are there to start others. */
static const char *const LAUNCHERS[] = {
    "sh",   "bash",   "dash",    "zsh",     "ksh",    "csh",   "tcsh",  "env",
    "time", "nice",   "timeout", "taskset", "stdbuf", "nohup", "xargs", "numactl",
    "make", "mpirun", "mpiexec", "flock",   "ionice", NULL,
};

static bool is_program(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

char *program_search(const software_t *self, const char *name)
{
    if (strchr(name, '/'))
        return is_program(name) ? software_absolute(self, name) : NULL;

    char *rest = arena_string(self->arena, software_variable(self, "PATH"));

    for (const char *folder; (folder = strsep(&rest, ":"));) {
        char *path = arena_format(self->arena, "%s/%s", *folder ? folder : ".", name);

        if (is_program(path))
            return software_absolute(self, path);
    }
    return NULL;
}

/* pyenv and its kin put scripts on the path, which choose an interpreter each time they run. */
static char *shim_resolve(const software_t *self, char *path)
{
    const char *argv[] = {path, "-Sc", "import sys; sys.stdout.write(sys.executable)", NULL};
    tool_t shim = {.argv = argv};
    fault_t ignored;
    bool answered = path && python_is_named(path) && strstr(path, "/shims/") &&
                    tool_try(self->arena, &shim, &ignored) && *shim.output == '/';

    return answered ? shim.output : path;
}

static char *program_find(const software_t *self, const char *name)
{
    return shim_resolve(self, program_search(self, name));
}

static bool is_binary(const software_t *self, const char *path)
{
    elf_file_t file;

    return elf_file_read(self->arena, path, &file);
}

/* Of a script that stands in for an interpreter, nothing can be known. */
static bool interpreter_add(software_t *self, const char *path)
{
    if (!path || !python_is_named(path) || !is_binary(self, path))
        return false;
    python_add(self, path);
    return true;
}

static bool prefix_python_add(software_t *self, const char *prefix)
{
    return interpreter_add(self, arena_format(self->arena, "%s/bin/python3", prefix)) ||
           interpreter_add(self, arena_format(self->arena, "%s/bin/python", prefix));
}

static bool environment_add_if_one(software_t *self, const char *prefix)
{
    bool is_venv = software_has(self, prefix, "pyvenv.cfg");

    if (*prefix != '/' || (!is_venv && !software_has(self, prefix, "conda-meta")))
        return false;
    software_add_folder(self, prefix, is_venv ? SOFTWARE_VENV : SOFTWARE_PREFIX);
    prefix_python_add(self, prefix);
    return true;
}

/* The one whose bin folder the program is in. */
static bool environment_of_add(software_t *self, const char *program)
{
    const char *bin = software_parent(self, program);

    return strcmp(basename(bin), "bin") == 0 &&
           environment_add_if_one(self, software_parent(self, bin));
}

bool software_add_named(software_t *self, const char *path)
{
    char *absolute = software_absolute(self, path);
    const char *real = software_real(self, absolute);

    if (!real)
        return error_set(FAULT_INPUT, "cannot send the software '%s': %m", path);
    if (!software_has(self, real, ".")) {
        if (!interpreter_add(self, shim_resolve(self, absolute)))
            environment_of_add(self, absolute);
        return true;
    }
    if (environment_add_if_one(self, absolute) || prefix_python_add(self, absolute))
        return true;
    if (strcmp(software_parent(self, real), "/") == 0 || software_holds_home(self, real))
        return error_set(FAULT_INPUT,
                         "cannot send '%s' as software, since it would hide the worker's own: "
                         "name a folder in it",
                         path);
    software_add_folder(self, absolute, SOFTWARE_WHOLE);
    return true;
}

/* The program that a script's first line names, or NULL. */
static char *script_interpreter(const software_t *self, char *text)
{
    if (strncmp(text, "#!", 2) != 0)
        return NULL;

    char *rest = arena_format(self->arena, "%.*s", (int)strcspn(text + 2, "\r\n"), text + 2);

    for (const char *word; (word = strsep(&rest, " \t"));)
        if (*word && *word != '-' && strcmp(basename(word), "env") != 0)
            return program_find(self, word);
    return NULL;
}

/* Takes each word of shell text that is a Python or an environment's program. */
static void words_follow(software_t *self, const char *text)
{
    char *rest = arena_string(self->arena, text);

    for (const char *word; (word = strsep(&rest, " \t\n;|&()`'\"="));)
        if (!(*word == '/' && environment_of_add(self, word)) && !self->python &&
            python_is_named(word))
            interpreter_add(self, program_find(self, word));
}

/* What a shell or a launcher will start is unknown, so it gets the active environments. */
static void launcher_follow(software_t *self, const Pb__JobSpec *spec, const char *script)
{
    environment_add_if_one(self, software_variable(self, "VIRTUAL_ENV"));
    environment_add_if_one(self, software_variable(self, "CONDA_PREFIX"));
    words_follow(self, script);
    for (size_t i = 0; i < spec->n_argv; i++) {
        const char *word = spec->argv[i];

        words_follow(self, word);
        if (fnmatch("*.?(ba)sh", word, FNM_EXTMATCH) == 0)
            words_follow(self, software_text(self, word));
    }
}

static bool is_in_folders(const software_t *self, const char *program)
{
    return software_folder_of(self, software_real(self, software_parent(self, program)) ?: "");
}

/* Whether it is an environment's own, also by a link from elsewhere, as pipx makes them. */
static bool installed_program_add(software_t *self, const char *program)
{
    const char *real = software_real(self, program);

    if (interpreter_add(self, program))
        self->program = is_in_folders(self, program) ? program
                        : is_in_folders(self, real)  ? real
                                                     : NULL;
    else if (environment_of_add(self, program))
        self->program = program;
    else if (environment_of_add(self, real))
        self->program = real;
    else
        return false;
    return true;
}

static void script_follow(software_t *self, const Pb__JobSpec *spec, const char *program,
                          bool only_program)
{
    char *text = software_text(self, program), *interpreter = script_interpreter(self, text);
    const char *bin = software_parent(self, program), *prefix = software_parent(self, bin);

    if (!interpreter_add(self, interpreter) &&
        !(interpreter && environment_of_add(self, interpreter)) && !only_program)
        launcher_follow(self, spec, text);
    /* pip puts the commands of the user's own packages there. */
    if (self->user_base && strcmp(prefix, self->user_base) == 0) {
        software_add_folder(self, bin, SOFTWARE_SCRIPT);
        self->program = program;
    }
}

void software_add_command(software_t *self, const Pb__JobSpec *spec, bool only_program)
{
    const char *name = spec->argv[0];
    const char *program = spec->shell ? NULL : program_find(self, name);

    if (program && installed_program_add(self, program))
        return;
    if (spec->shell || text_is_among(basename(name), LAUNCHERS)) {
        if (!only_program)
            launcher_follow(self, spec, "");
    } else if (program && !is_binary(self, program)) {
        script_follow(self, spec, program, only_program);
    } else if (*name != '/' && strchr(name, '/')) {
        self->compiled = program;
    }
}
