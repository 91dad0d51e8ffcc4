#include "client/lib/connection/variables.h"

#include <string.h>
#include <unistd.h>

static const char *const daemon_variables[] = {
    "PATH=",
    "HOME=",
    "USER=",
    "LOGNAME=",
    "SHELL=",
    "TMPDIR=",
    "XDG_RUNTIME_DIR=",
    "LD_LIBRARY_PATH=",
    "JM_HOME=",
    "JM_RUNTIME_DIR=",
    "CUDA_VISIBLE_DEVICES=",
    "ROCR_VISIBLE_DEVICES=",
    "ASAN_OPTIONS=",
    "TSAN_OPTIONS=",
    "UBSAN_OPTIONS=",
    NULL,
};

bool variables_include(const char *entry, const char *const *list)
{
    for (; *list; list++)
        if (*entry == **list && strncmp(entry, *list, strlen(*list)) == 0)
            return strchr(entry, '=');
    return false;
}

char **variables_select(arena_t *arena, const char *const *list)
{
    size_t total = 0;
    size_t count = 0;

    while (environ && environ[total])
        total++;

    char **chosen = arena_alloc(arena, (total + 1) * sizeof *chosen);

    for (size_t i = 0; i < total; i++)
        if (variables_include(environ[i], list))
            chosen[count++] = arena_string(arena, environ[i]);
    chosen[count] = NULL;
    return chosen;
}

char **variables_for_daemon(arena_t *arena)
{
    return variables_select(arena, daemon_variables);
}
