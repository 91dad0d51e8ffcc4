#include "client/lib/submit/environment.h"

#include "client/lib/connection/error.h"
#include "client/lib/connection/variables.h"
#include "common/base/fs.h"
#include "common/base/limits.h"
#include "common/task/task_command.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static const char *const job_variables[] = {
    "PATH=",
    "LANG=",
    "LANGUAGE=",
    "LC_",
    "TZ=",
    "LD_LIBRARY_PATH=",
    "VIRTUAL_ENV=",
    "CONDA_PREFIX=",
    "CONDA_DEFAULT_ENV=",
    "PYTHONPATH=",
    "PYTHONHOME=",
    "PYTHONUSERBASE=",
    "PERL5LIB=",
    "R_LIBS=",
    "R_LIBS_USER=",
    "R_LIBS_SITE=",
    "OCTAVE_PATH=",
    "JAVA_HOME=",
    "CLASSPATH=",
    "JULIA_LOAD_PATH=",
    "JULIA_DEPOT_PATH=",
    "JULIA_PROJECT=",
    "GEM_HOME=",
    "GEM_PATH=",
    "NODE_PATH=",
    NULL,
};

/* What a worker or the task's shell sets. */
static const char *const own_variables[] = {
    "HOME=",
    "USER=",
    "LOGNAME=",
    "TMPDIR=",
    "XDG_RUNTIME_DIR=",
    "CUDA_VISIBLE_DEVICES=",
    "ROCR_VISIBLE_DEVICES=",
    "PWD=",
    "OLDPWD=",
    "SHLVL=",
    "HOSTNAME=",
    "_=",
    "JM_",
    "SLURM",
    NULL,
};

char **environment_for_job(arena_t *arena)
{
    return variables_select(arena, job_variables);
}

bool jm_is_job_variable(const char *entry)
{
    return variables_include(entry, job_variables);
}

/* umask(2) tells the mask only by changing it, which the caller's other threads would feel. */
Pb__ProcessSettings *environment_settings(arena_t *arena)
{
    Pb__ProcessSettings *settings = NULL;
    bytes_t status = {0};
    struct rlimit stack;
    fault_t ignored;
    const char *line = fs_read_file("/proc/thread-self/status", MIB, &status, &ignored)
                           ? strstr((char *)status.at, "\nUmask:")
                           : NULL;

    if (line && getrlimit(RLIMIT_STACK, &stack) == 0) {
        settings = WIRE_NEW(arena, process_settings);
        settings->umask = (uint32_t)strtoul(strchr(line, ':') + 1, NULL, 8);
        settings->stack_limit = stack.rlim_cur == RLIM_INFINITY ? UINT64_MAX : stack.rlim_cur;
    }
    free(status.at);
    return settings;
}

static bool is_read_in(const char *text, const char *name, size_t length)
{
    for (const char *at = text; (at = strchr(at, '$'));) {
        at += at[1] == '{' ? 2 : 1;
        if (strncmp(at, name, length) == 0 && !isalnum((unsigned char)at[length]) &&
            at[length] != '_')
            return true;
    }
    return false;
}

void environment_name_missing(draft_t *draft, const char *text)
{
    for (char **entry = environ; strchr(text, '$') && entry && *entry; entry++) {
        int length = (int)strcspn(*entry, "=");

        if (!(*entry)[length] || !(*entry)[length + 1] || !is_read_in(text, *entry, (size_t)length))
            continue;

        const char *setting = arena_format(&draft->arena, "%.*s=", length, *entry);

        if (!draft_find_env(draft, setting) && !variables_include(setting, own_variables) &&
            !strstr(text, setting))
            draft_notice(draft, "$%.*s is set here, but tasks get it only with --env %.*s", length,
                         *entry, length, *entry);
    }
}

static bool entry_check(const char *entry)
{
    return strlen(entry) <= ARGUMENT_LIMIT ||
           error_set(FAULT_INPUT, "a variable can have at most %lu bytes", ARGUMENT_LIMIT);
}

/* A variable and a bash function may have one name, and then both go. */
static bool env_inherit(draft_t *draft, const char *name)
{
    const char *names[] = {name, arena_format(&draft->arena, BASH_FUNCTION_FORMAT, name)};
    bool is_set = false;

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = getenv(names[i]);

        if (!value)
            continue;

        char *entry = arena_format(&draft->arena, "%s=%s", names[i], value);

        if (!entry_check(entry))
            return false;
        draft_set_env(draft, entry);
        is_set = true;
    }
    return is_set ||
           error_set(
               FAULT_INPUT,
               "%s is not set here: export it (a function with 'export -f'), or write %s=VALUE",
               name, name);
}

bool environment_add(draft_t *draft, const char *value)
{
    if (!*value || *value == '=')
        return error_set(FAULT_INPUT, "'%s' is not NAME or NAME=VALUE", value);
    if (!strchr(value, '='))
        return env_inherit(draft, value);
    if (!entry_check(value))
        return false;
    draft_set_env_template(draft, arena_string(&draft->arena, value));
    return true;
}
