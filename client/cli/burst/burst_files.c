/* An allocation's script, token and log, in a folder that the nodes share with this machine. */
#include "client/cli/burst/burst.h"
#include "common/base/fs.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/net/token.h"

#include <ctype.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LOG_TAIL 600

/* The token is not in the script, since LSF and Grid Engine may show a script to other users. The
 * shell outlasts a signal to the whole allocation, to clear up after workerd. Its file in /proc has
 * the variables from before --setup. */
#define SCRIPT                                                                                     \
    "#!/bin/sh\n"                                                                                  \
    "%s\n"                                                                                         \
    "state=$(mktemp -d) || exit\n"                                                                 \
    "trap 'rm -rf \"$state\"' EXIT\n"                                                              \
    "trap : HUP INT TERM\n"                                                                        \
    "mv %s \"$state/token\" || exit\n"                                                             \
    "%s\n"                                                                                         \
    "%s --config /dev/null --state \"$state\" --profile \"$state/token\" "                         \
    "--env-since /proc/$$/environ %s \"$@\"\n"

static const char *folder_default(arena_t *arena)
{
    const char *jm_home = getenv("JM_HOME"), *state = getenv("XDG_STATE_HOME");

    if (jm_home && *jm_home)
        return arena_format(arena, "%s/burst", jm_home);
    if (!state || *state != '/')
        state = arena_format(arena, "%s/.local/state", getenv("HOME") ?: "");
    return arena_format(arena, "%s/jobmanager/burst", state);
}

const char *burst_folder_make(arena_t *arena, const char *parent)
{
    char resolved[PATH_MAX];
    fault_t fault;

    parent = parent ?: folder_default(arena);
    if (!fs_make_folders(parent, 0700, &fault))
        console_fail_with(&fault);
    if (!realpath(parent, resolved))
        console_fail(JM_INVALID, "cannot use the folder '%s': %m", parent);
    for (const char *at = resolved; *at; at++)
        if (isascii(*at) && !isalnum(*at) && !strchr("/._-+@", *at))
            console_fail(JM_INVALID,
                         "schedulers misread the '%c' in the path '%s': give a --folder without it",
                         *at, resolved);

    char *folder = arena_format(arena, "%s/XXXXXX", resolved);

    if (!mkdtemp(folder))
        console_fail(JM_INVALID, "cannot write in '%s': %m", resolved);
    return folder;
}

const char *burst_workerd_find(arena_t *arena)
{
    char path[PATH_MAX];
    const char *folder = realpath("/proc/self/exe", path) ? dirname(path) : "";

    for (const char *const *place = WORDS("workerd", "../sbin/workerd"); *place; place++) {
        const char *beside = arena_format(arena, "%s/%s", folder, *place);

        if (access(beside, X_OK) == 0)
            return beside;
    }
    return "workerd";
}

static const char *file_path(arena_t *arena, const burst_terms_t *terms, const char *name,
                             const char *suffix)
{
    return arena_format(arena, "%s/%s.%s", terms->folder, name, suffix);
}

static const char *worker_flags(arena_t *arena, const burst_terms_t *terms, const char *name)
{
    const batch_shape_t *shape = &terms->shape;

    return arena_format(
        arena,
        "--name %s --slots %u --idle-exit %" PRId64 "ms --wall-time %" PRId64 "s --label %s%s%s",
        name, shape->cpus, terms->idle_exit / MILLISECOND, terms->worker_time / SECOND,
        terms->scheduler,
        terms->label ? arena_format(arena, " --label=%s", text_quoted(arena, terms->label)) : "",
        shape->memory ? arena_format(arena, " --memory %" PRIu64, shape->memory) : "");
}

/* A scheduler that does not hide the node's other cards must not make them ours. */
static const char *cards_line(arena_t *arena, uint32_t gpus)
{
    if (!gpus)
        return "set --; export CUDA_VISIBLE_DEVICES= ROCR_VISIBLE_DEVICES=";
    return arena_format(arena,
                        "set --; [ -n \"${CUDA_VISIBLE_DEVICES-}${ROCR_VISIBLE_DEVICES-}\" ] || "
                        "set -- --resource gpus=%u",
                        gpus);
}

bool burst_files_write(arena_t *arena, const burst_terms_t *terms, const char *token,
                       batch_request_t *request, fault_t *fault)
{
    const char *token_path = file_path(arena, terms, request->name, "token");
    profile_t profile;

    request->log = file_path(arena, terms, request->name, "log");
    request->script_path = file_path(arena, terms, request->name, "sh");
    request->script = arena_format(
        arena, SCRIPT, terms->setup ?: "", token_path, cards_line(arena, terms->shape.gpus),
        text_quoted(arena, terms->workerd), worker_flags(arena, terms, request->name));
    /* As a profile, since workerd takes --join to mean a shared worker, which needs root. */
    return token_parse(token, &profile, fault) && profile_write(token_path, &profile, fault) &&
           fs_replace_file(request->script_path, request->script, strlen(request->script), 0600,
                           fault);
}

void burst_files_remove(arena_t *arena, const burst_terms_t *terms, const char *name)
{
    unlink(file_path(arena, terms, name, "token"));
    unlink(file_path(arena, terms, name, "sh"));
}

const char *burst_log_explain(arena_t *arena, const burst_terms_t *terms, const char *name)
{
    const char *path = file_path(arena, terms, name, "log");
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    char tail[LOG_TAIL];

    if (fd < 0)
        return arena_format(arena,
                            "it left no log, so it was cancelled or its node cannot write "
                            "in '%s' (see --folder)",
                            terms->folder);

    off_t end = lseek(fd, 0, SEEK_END);
    ssize_t size = pread(fd, tail, sizeof tail, MAX(end - LOG_TAIL, 0));

    close(fd);
    while (size > 0 && tail[size - 1] == '\n')
        size--;
    return size > 0 ? arena_format(arena, "%s ends: %.*s", path, (int)size, tail)
                    : arena_format(arena, "%s is empty", path);
}
